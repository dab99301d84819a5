// Sending a note's text to the daemon and applying its edits: when asked, and once the person has left the note.
import type { TFile } from "obsidian";
import { type Daemon, NO_DAEMON } from "./daemon";
import type { Notes } from "./notes";
import type { OpenText, Proposal, Standing } from "./protocol";

const TRIES = 5;
const PAUSE_MILLISECONDS = 400;
const HELD_MILLISECONDS = 300_000;

type Ask = (note: OpenText, isRetry: boolean) => Promise<Proposal>;

export class Filing {
  /** A note's requests run one after another. */
  private readonly queues = new WeakMap<TFile, Promise<unknown>>();
  /** The notes that the person has been in since they were filed. Any other waits for the daemon's quiet period. */
  private readonly visited = new WeakSet<TFile>();
  /** What each note was last offered as, unasked, so that a draft that must wait is not sent over and over. */
  private readonly offered = new WeakMap<TFile, { text: string; until: number }>();
  /** The notes whose last edits were never made. The daemon would take their drafts for a filing that was undone. */
  private readonly unapplied = new WeakSet<TFile>();
  private readonly results = new WeakMap<TFile, Proposal>();

  constructor(
    private readonly daemon: Daemon,
    private readonly notes: Notes,
    private readonly isAutomatic: () => boolean,
  ) {}

  now(file: TFile): Promise<Proposal> {
    return this.asked(file, (note, again) => this.propose(file, note, false, again));
  }

  track(file: TFile): Promise<Proposal> {
    return this.asked(file, (note) => this.daemon.call("track", note));
  }

  undo(file: TFile): Promise<Proposal> {
    return this.asked(file, (note) => this.daemon.call("undo", note));
  }

  visit(file: TFile): void {
    this.visited.add(file);
    this.offered.delete(file);
  }

  /** Null when the note is not due, or the person came back to it. */
  unasked(file: TFile): Promise<Proposal | null> {
    const isAllowed = () => this.isAutomatic() && !this.notes.isUnderCursor(file);
    const exchange = (isLate: boolean) =>
      this.exchange(file, (note, again) => this.propose(file, note, true, again || isLate), isAllowed);
    return this.inTurn(file, async () => {
      if (!isAllowed() || !this.isDue(file)) return null;
      const late = this.unapplied.has(file) ? await exchange(true) : null;
      if (late?.edits.length) return late;
      const text = await this.notes.read(file);
      const last = this.offered.get(file);
      if (last?.text === text && Date.now() < last.until) return null;
      this.offered.set(file, { text, until: Date.now() + HELD_MILLISECONDS });
      const proposal = await exchange(false);
      // Only a hold or an error may pass with no change to the note.
      if (proposal && proposal.state !== "held") this.offered.set(file, { text, until: Infinity });
      if (proposal?.edits.length) this.visited.delete(file);
      return proposal;
    });
  }

  /** Forgets the notes that the daemon finds clean: a jot may come for one whose text has not changed. */
  onReport(): void {
    for (const file of this.notes.open()) if (!this.listed(file)) this.offered.delete(file);
  }

  /** Where the last filing left the note, if it still has that text. The daemon only sees that it is open. */
  async standing(file: TFile): Promise<Standing | null> {
    const last = this.results.get(file);
    return last && last.text === (await this.notes.text(file)) ? last : null;
  }

  private isDue(file: TFile): boolean {
    if (this.daemon.report?.daemon.state !== "watching") return false;
    const listed = this.listed(file);
    return this.unapplied.has(file) || (!!listed && (this.visited.has(file) || listed.reason === "open-in-editor"));
  }

  private listed(file: TFile): Standing | undefined {
    const path = this.daemon.pathOf(file.path);
    return this.daemon.report?.notes.find((note) => note.path.normalize("NFC") === path);
  }

  private async propose(file: TFile, note: OpenText, unasked: boolean, again: boolean): Promise<Proposal> {
    const proposal = await this.daemon.call("propose", { ...note, unasked, again });
    if (proposal.edits.length) this.unapplied.add(file);
    else this.unapplied.delete(file);
    return proposal;
  }

  private async asked(file: TFile, ask: Ask): Promise<Proposal> {
    const proposal = await this.inTurn(file, () => this.exchange(file, ask, () => true));
    if (!proposal) throw new Error("The note kept changing, so it was left as it is. Try again in a moment.");
    return proposal;
  }

  /** Null when the edits could not be made. */
  private async exchange(file: TFile, ask: Ask, isAllowed: () => boolean): Promise<Proposal | null> {
    await this.daemon.connect();
    for (let attempt = 0; attempt < TRIES && isAllowed(); attempt++) {
      if (attempt) await this.typingPause(file);
      const [text, path] = [await this.notes.read(file), this.daemon.pathOf(file.path)];
      if (path === null) throw new Error(this.daemon.report ? "This note is outside the notes folder." : NO_DAEMON);
      const proposal = await ask({ path, text }, attempt > 0);
      if (!proposal.edits.length || (await this.notes.apply(file, text, proposal, isAllowed))) {
        if (proposal.edits.length) this.unapplied.delete(file);
        this.results.set(file, proposal);
        return proposal;
      }
    }
    return null;
  }

  /** Edits that are asked for between two key presses would be stale on arrival. */
  private async typingPause(file: TFile): Promise<void> {
    for (let before = null, now = await this.notes.text(file); now !== before; now = await this.notes.text(file)) {
      before = now;
      await sleep(PAUSE_MILLISECONDS);
    }
  }

  private inTurn<Result>(file: TFile, work: () => Promise<Result>): Promise<Result> {
    const turn = (this.queues.get(file) ?? Promise.resolve()).then(work, work);
    this.queues.set(file, turn);
    return turn;
  }
}
