// A stand-in for Obsidian's vault and tabs, around real files and a real CodeMirror. It follows Obsidian's typings,
// and what other plugins report of it.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { Annotation, EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { files } from "./node";

export type Mode = "source" | "preview" | "deferred";
const AUTOSAVE_MILLISECONDS = 2000;
const copied = Annotation.define<boolean>();

export class TFile {
  readonly basename: string;
  readonly extension: string;

  constructor(readonly path: string) {
    [, this.basename = "", this.extension = ""] = /([^/]*)\.(\w+)$/.exec(path) ?? [];
  }
}

export class FileSystemAdapter {
  base = "";
  getBasePath = () => this.base;
}

const known = new Map<string, TFile>();
let writes: Promise<unknown> = Promise.resolve();

export const vault = {
  adapter: new FileSystemAdapter(),
  getFileByPath(path: string): TFile {
    const file = known.get(path) ?? new TFile(path);
    known.set(path, file);
    return file;
  },
  read: async (file: TFile) => (await files.readFile(`${vault.adapter.base}/${file.path}`)).replace(/^\uFEFF/, ""),
  process(file: TFile, change: (text: string) => string): Promise<unknown> {
    const path = `${vault.adapter.base}/${file.path}`;
    return (writes = writes.then(async () => {
      const found = await files.readFile(path);
      const text = change(found);
      if (text !== found) await files.writeFile(path, text);
    }));
  },
};

// As Live Preview may, this drops a program's change to the first line.
const hideFirstLine = EditorState.transactionFilter.of((transaction) =>
  !transaction.annotation(Transaction.userEvent) && transaction.changes.touchesRange(0, 4) ? [] : transaction,
);

export class MarkdownView {
  readonly editor;
  private isDirty = false;

  constructor(
    readonly file: TFile,
    text: string,
    private readonly mode: Mode,
  ) {
    const onChange = EditorView.updateListener.of(({ docChanged, transactions }) => {
      if (docChanged && !transactions.some((each) => each.annotation(copied))) this.onEdit();
    });
    const extensions = [history(), keymap.of([...historyKeymap, ...defaultKeymap]), hideFirstLine, onChange];
    const cm = new EditorView({ doc: text, extensions, parent: document.body });
    this.editor = { cm, getValue: () => cm.state.doc.toString(), hasFocus: () => cm.hasFocus };
  }

  getMode = () => this.mode;

  async save(): Promise<void> {
    if (this.isDirty && this.mode === "source") {
      this.isDirty = false;
      await vault.process(this.file, () => this.editor.getValue());
    }
    await writes;
  }

  private onEdit(): void {
    this.isDirty = true;
    window.setTimeout(() => void this.save(), AUTOSAVE_MILLISECONDS);
    window.setTimeout(() => {
      for (const { view } of workspace.leaves) {
        if (!(view instanceof MarkdownView) || view === this || view.file !== this.file) continue;
        const changes = { from: 0, to: view.editor.cm.state.doc.length, insert: this.editor.getValue() };
        view.editor.cm.dispatch({ changes, annotations: copied.of(true), filter: false });
      }
    }, 10);
  }
}

const events = new EventTarget();

export const workspace = {
  leaves: [] as { file: TFile; view: MarkdownView | object; getViewState: () => object }[],
  active: -1,
  getLeavesOfType: () => workspace.leaves,
  getActiveFile: () => workspace.leaves[workspace.active]?.file ?? null,
  onLayoutReady: (callback: () => void) => callback(),

  on(name: string, listener: () => void) {
    events.addEventListener(name, listener);
    return () => events.removeEventListener(name, listener);
  },

  /** In a new tab in the background, or in place of what a tab shows. Returns the tab's number. */
  async open(path: string, mode: Mode, tab: number | null): Promise<number> {
    const file = vault.getFileByPath(path);
    const old = workspace.leaves[tab ?? -1]?.view;
    if (old instanceof MarkdownView) await old.save().then(() => old.editor.cm.destroy());
    const view = mode === "deferred" ? {} : new MarkdownView(file, await vault.read(file), mode);
    tab ??= workspace.leaves.length;
    workspace.leaves[tab] = { file, view, getViewState: () => ({ type: "markdown", state: { file: path } }) };
    return tab;
  },

  activate(tab: number): void {
    workspace.active = tab;
    const view = workspace.leaves[tab]?.view;
    if (view instanceof MarkdownView) view.editor.cm.focus();
    for (const name of ["active-leaf-change", "file-open"]) events.dispatchEvent(new Event(name));
  },
};
