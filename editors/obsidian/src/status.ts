// What the status bar says of the active note.
import type { TFile } from "obsidian";
import { type Daemon, NO_DAEMON } from "./daemon";
import type { Filing } from "./filing";
import type { NoteStatus } from "./protocol";

export interface Status {
  label: string;
  detail: string;
}

export const FILING: Status = { label: "filing…", detail: "You can go on typing." };

export async function statusOf(daemon: Daemon, filing: Filing, file: TFile | null): Promise<Status> {
  if (!daemon.report) return { label: "not running", detail: NO_DAEMON };
  const { root, daemon: { state } } = daemon.report;
  if (!file) return { label: state.replace("-", " "), detail: `The daemon files the notes in ${root}.` };
  const path = daemon.pathOf(file.path);
  if (path === null) return { label: "not looked after", detail: `The daemon files only the notes in ${root}.` };
  const saved = await daemon.call("note", { path });
  const last = saved.reason === "open-in-editor" ? await filing.standing(file) : null;
  const { label, detail } = describe(last && last.state !== "clean" ? { ...saved, ...last } : saved);
  return { label: state === "watching" ? label : `${label} (${state.replace("-", " ")})`, detail };
}

function describe({ kind, incoming, state, reason, detail }: NoteStatus): Status {
  const drafts = incoming === 1 ? "1 draft" : `${incoming || "new"} drafts`;
  if (kind === "other") return { label: "not tracked", detail: "Run “Track this note” to have its drafts filed." };
  if (state === "clean") return { label: "nothing to file", detail: "Jot under Incoming, at the end of the note." };
  if (state === "running") return FILING;
  if (reason === "open-in-editor" && !incoming) {
    return { label: "a jotting waits", detail: "It is added once you close this note's tab." };
  }
  if (state === "settling" || state === "queued" || reason === "open-in-editor") {
    return { label: `${drafts} to file`, detail: "Run “File now” to file this note's drafts." };
  }
  if (state === "waiting") return { label: `${drafts} waiting for you`, detail };
  return { label: reason ? `${state} (${reason.replaceAll("-", " ")})` : state, detail };
}
