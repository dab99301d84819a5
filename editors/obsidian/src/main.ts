// The plugin's commands, events and notices. Every judgement is the daemon's.
import { FileSystemAdapter, Notice, Plugin, setTooltip, type TFile } from "obsidian";
import { Daemon } from "./daemon";
import { Filing } from "./filing";
import { JotModal } from "./jot";
import { Notes } from "./notes";
import type { Proposal } from "./protocol";
import { DEFAULTS, type Settings, SettingsTab } from "./settings";
import { FILING, type Status, statusOf } from "./status";

const RECONNECT_MILLISECONDS = 3000;
// So that a glance at another tab does not count as leaving.
const LEAVING_MILLISECONDS = 2000;
const NOTICE_MILLISECONDS = 8000;
const SHOWN_REMARKS = 3;

export default class HarnessdPlugin extends Plugin {
  override settings: Settings = DEFAULTS;
  private daemon!: Daemon;
  private notes!: Notes;
  private filing!: Filing;
  private statusBar!: HTMLElement;
  private status: Status | null = null;
  private statusRequests = 0;
  private readonly busy = new Set<TFile>();
  private timer: number | undefined;
  private isOff = false;

  override async onload(): Promise<void> {
    const { adapter } = this.app.vault;
    if (!(adapter instanceof FileSystemAdapter)) return;
    this.settings = { ...DEFAULTS, ...((await this.loadData()) as Partial<Settings> | null) };
    this.daemon = new Daemon(adapter.getBasePath(), () => {
      this.filing.onReport();
      this.refresh();
    });
    this.notes = new Notes(this.app);
    this.filing = new Filing(this.daemon, this.notes, () => this.settings.fileOnLeaving && !this.isOff);
    this.register(() => {
      this.isOff = true;
      this.daemon.close();
      window.clearTimeout(this.timer);
    });
    this.statusBar = this.addStatusBarItem();
    this.statusBar.addClass("mod-clickable");
    this.registerDomEvent(this.statusBar, "click", () => this.tell(this.status?.detail));
    this.addSettingTab(new SettingsTab(this));
    this.addCommands();
    this.app.workspace.onLayoutReady(() => this.start());
  }

  private start(): void {
    if (this.isOff) return;
    const { workspace } = this.app;
    this.registerEvent(workspace.on("active-leaf-change", () => this.onMove()));
    this.registerEvent(workspace.on("file-open", () => this.onMove()));
    this.registerInterval(window.setInterval(() => void this.daemon.connect(), RECONNECT_MILLISECONDS));
    void this.daemon.connect().then(() => this.onMove());
  }

  private addCommands(): void {
    const draft = { text: "" };
    const jot = (text: string) => this.attempt(async () => (await this.daemon.call("jot", { text })).summary);
    this.addNoteCommand("file-now", "File now", (file) => this.filing.now(file));
    this.addNoteCommand("track", "Track this note", (file) => this.filing.track(file));
    this.addNoteCommand("undo", "Undo the last filing", (file) => this.filing.undo(file));
    this.addCommand({ id: "jot", name: "Jot", callback: () => new JotModal(this.app, draft, jot).open() });
    this.addCommand({
      id: "review",
      name: "Open the review page",
      callback: () => this.attempt(async () => void window.open((await this.daemon.call("web", {})).url)),
    });
  }

  private addNoteCommand(id: string, name: string, change: (file: TFile) => Promise<Proposal>): void {
    const checkCallback = (isChecking: boolean) => {
      const file = this.activeNote();
      if (file && !isChecking) void this.attempt(() => this.whileBusy(file, change));
      return file !== null;
    };
    this.addCommand({ id, name, checkCallback });
  }

  private async whileBusy(file: TFile, change: (file: TFile) => Promise<Proposal>): Promise<string> {
    this.busy.add(file);
    void this.showStatus();
    try {
      return noticeOf(file, await change(file));
    } finally {
      this.busy.delete(file);
      void this.showStatus();
    }
  }

  private onMove(): void {
    const file = this.activeNote();
    if (file) this.filing.visit(file);
    window.clearTimeout(this.timer);
    this.timer = undefined;
    this.refresh();
  }

  private refresh(): void {
    if (this.isOff) return;
    void this.showStatus();
    this.timer ??= window.setTimeout(() => void this.fileOthers(), LEAVING_MILLISECONDS);
  }

  /** One at a time, and only while the person stays where they are. */
  private async fileOthers(): Promise<void> {
    const { timer } = this;
    const { report } = this.daemon;
    for (const file of this.notes.open()) {
      await this.attempt(async () => {
        const proposal = await this.filing.unasked(file);
        if (!proposal?.edits.length && proposal?.state !== "failed") return undefined;
        return noticeOf(file, proposal);
      });
      if (this.timer !== timer) return;
    }
    this.timer = undefined;
    if (this.daemon.report !== report) this.refresh();
  }

  private async showStatus(): Promise<void> {
    const [file, request] = [this.activeNote(), ++this.statusRequests];
    const unknown = (error: unknown) => ({ label: "no answer", detail: messageOf(error) });
    const isBusy = file && this.busy.has(file);
    const status = isBusy ? FILING : await statusOf(this.daemon, this.filing, file).catch(unknown);
    if (request !== this.statusRequests) return;
    this.status = status;
    this.statusBar.setText(`harnessd: ${status.label}`);
    setTooltip(this.statusBar, status.detail, { placement: "top" });
  }

  private activeNote(): TFile | null {
    const file = this.app.workspace.getActiveFile();
    return file?.extension === "md" ? file : null;
  }

  /** Shows what the work has to say, or why it failed. */
  private async attempt(work: () => Promise<string | undefined>): Promise<boolean> {
    try {
      this.tell(await work());
      return true;
    } catch (error) {
      this.tell(`harnessd: ${messageOf(error)}`);
      return false;
    }
  }

  /** A notice takes a string as text, never as HTML. */
  private tell(text: string | undefined): void {
    if (text && !this.isOff) new Notice(text, NOTICE_MILLISECONDS);
  }
}

function noticeOf(file: TFile, { summary, remarks, state, detail }: Proposal): string {
  const more = remarks.length > SHOWN_REMARKS ? `And ${remarks.length - SHOWN_REMARKS} more.` : "";
  const why = state === "clean" || summary.includes(detail) ? "" : detail;
  const first = summary.startsWith(file.basename) ? summary : `${file.basename}: ${summary}`;
  return [first, why, ...remarks.slice(0, SHOWN_REMARKS), more].filter(Boolean).join("\n");
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
