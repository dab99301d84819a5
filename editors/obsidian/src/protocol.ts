// What the plugin uses of the daemon's socket, which docs/socket.md describes.

export interface Standing {
  state: string;
  reason: string | null;
  detail: string;
}

export interface NoteStatus extends Standing {
  kind: "theme" | "source" | "other";
  incoming: number;
}

export interface Report {
  root: string;
  daemon: { state: string };
  /** Only those that are not clean. */
  notes: (Standing & { path: string })[];
}

export interface Proposal extends Standing {
  /** The whole text once the edits are made. */
  text: string;
  /** The offsets count UTF-16 units of the text that was sent. */
  edits: { start: number; end: number; text: string }[];
  summary: string;
  remarks: string[];
}

export interface OpenText {
  path: string;
  text: string;
}

export interface Methods {
  propose: [OpenText & { unasked: boolean; again: boolean }, Proposal];
  track: [OpenText, Proposal];
  undo: [OpenText, Proposal];
  jot: [{ text: string }, { summary: string }];
  note: [{ path: string }, NoteStatus];
  web: [Record<string, never>, { url: string }];
}

export interface Message {
  result?: unknown;
  params?: unknown;
  method?: string;
  error?: { code: number; message: string };
}
