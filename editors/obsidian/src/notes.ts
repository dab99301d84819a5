// Reading and changing a note as Obsidian holds it: in an editor if it has one, and otherwise through the vault.
import { isolateHistory } from "@codemirror/commands";
import type { EditorView } from "@codemirror/view";
import { type App, MarkdownView, type TFile } from "obsidian";
import type { Proposal } from "./protocol";

const BOM = "\uFEFF";

export class Notes {
  constructor(private readonly app: App) {}

  /** With those of tabs that Obsidian has not loaded yet, which stay unloaded. */
  open(): Set<TFile> {
    const paths = this.app.workspace.getLeavesOfType("markdown").map((leaf) => leaf.getViewState().state?.file);
    const files = paths.map((path) => (typeof path === "string" ? this.app.vault.getFileByPath(path) : null));
    return new Set(files.filter((file) => file !== null));
  }

  /** A click in a sidebar or in another program does not leave a note. */
  isUnderCursor(file: TFile): boolean {
    const { workspace } = this.app;
    const isActive = workspace.getActiveFile() === file || workspace.activeEditor?.file === file;
    return isActive || this.editors(file).some((view) => view.editor.hasFocus());
  }

  /** Saves first: a note must have opted in on the disk, and a pending autosave could undo a later write. */
  async read(file: TFile): Promise<string> {
    await this.save(file);
    return this.text(file);
  }

  async text(file: TFile): Promise<string> {
    return this.editors(file)[0]?.editor.getValue() ?? (await this.app.vault.read(file));
  }

  /** Changes nothing, and returns false, unless the note still is `sent` and `isAllowed` says yes at that moment. */
  async apply(file: TFile, sent: string, proposal: Proposal, isAllowed: () => boolean): Promise<boolean> {
    if (!this.editors(file).length) return this.applyToFile(file, sent, proposal.text, isAllowed);
    // Nothing is awaited between the comparison and the change, so no key press can come between them.
    const views = this.editors(file);
    if (!isAllowed() || views.some((view) => view.editor.getValue() !== sent)) return false;
    // Obsidian copies the change to the note's other panes.
    const view = views.find(({ editor }) => editor.hasFocus()) ?? views[0];
    const codeMirror = (view?.editor as { cm?: EditorView } | undefined)?.cm;
    if (!view || !codeMirror) throw new Error("This version of Obsidian has an editor that the plugin cannot change.");
    codeMirror.dispatch({
      changes: proposal.edits.map(({ start, end, text }) => ({ from: start, to: end, insert: text })),
      // An undo step of its own, even beside fresh typing.
      annotations: isolateHistory.of("full"),
      // Live Preview would drop a change to what it hides, such as the front matter.
      filter: false,
    });
    await view.save();
    return true;
  }

  /** Reading view takes no changes from an editor, and a tab that is not loaded has none. */
  private async applyToFile(file: TFile, sent: string, text: string, isAllowed: () => boolean): Promise<boolean> {
    let isApplied = false;
    await this.save(file);
    await this.app.vault.process(file, (found) => {
      // `vault.read` drops a byte order mark.
      const mark = found.startsWith(BOM) && !sent.startsWith(BOM) ? BOM : "";
      isApplied = found === mark + sent && isAllowed() && !this.editors(file).length;
      return isApplied ? mark + text : found;
    });
    return isApplied;
  }

  private async save(file: TFile): Promise<void> {
    for (const view of this.views(file)) await view.save();
  }

  private editors(file: TFile): MarkdownView[] {
    return this.views(file).filter((view) => view.getMode() === "source");
  }

  /** Looked up each time, since a tab may show another note by now. */
  private views(file: TFile): MarkdownView[] {
    const views = this.app.workspace.getLeavesOfType("markdown").map((leaf) => leaf.view);
    return views.filter((view) => view instanceof MarkdownView).filter((view) => view.file === file);
  }
}
