// Built from editors/obsidian by `make obsidian`. MIT licence.
"use strict";
var __defProp = Object.defineProperty;
var __getOwnPropDesc = Object.getOwnPropertyDescriptor;
var __getOwnPropNames = Object.getOwnPropertyNames;
var __hasOwnProp = Object.prototype.hasOwnProperty;
var __export = (target, all) => {
  for (var name2 in all)
    __defProp(target, name2, { get: all[name2], enumerable: true });
};
var __copyProps = (to, from, except, desc2) => {
  if (from && typeof from === "object" || typeof from === "function") {
    for (let key of __getOwnPropNames(from))
      if (!__hasOwnProp.call(to, key) && key !== except)
        __defProp(to, key, { get: () => from[key], enumerable: !(desc2 = __getOwnPropDesc(from, key)) || desc2.enumerable });
  }
  return to;
};
var __toCommonJS = (mod) => __copyProps(__defProp({}, "__esModule", { value: true }), mod);

// src/main.ts
var main_exports = {};
__export(main_exports, {
  default: () => HarnessdPlugin
});
module.exports = __toCommonJS(main_exports);
var import_obsidian4 = require("obsidian");

// src/daemon.ts
var import_promises2 = require("node:fs/promises");
var import_node_net = require("node:net");

// src/endpoints.ts
var import_promises = require("node:fs/promises");
var import_node_os = require("node:os");
var import_node_process = require("node:process");
function pathFrom(folder, path) {
  const spelled = (text) => `${import_node_process.platform === "win32" ? text.replaceAll("\\", "/") : text}/`.replace(/\/+$/, "/").normalize("NFC");
  const [start, whole] = [spelled(folder), spelled(path)];
  return whole.startsWith(start) ? whole.slice(start.length, -1) : null;
}
async function endpointsFor(vault) {
  const found = [];
  for (const data of dataFolders()) {
    for (const label of await (0, import_promises.readdir)(data).catch(() => [])) {
      const endpoint = await readEndpoint(`${data}/${label}/endpoint.json`).catch(() => null);
      if (endpoint && (pathFrom(endpoint.root, vault) ?? pathFrom(vault, endpoint.root)) !== null) {
        found.push(endpoint);
      }
    }
  }
  return found.sort((one, other) => other.root.length - one.root.length);
}
function dataFolders() {
  const home = import_node_process.env.SNAP_REAL_HOME ?? (0, import_node_os.homedir)();
  const usual = import_node_process.platform === "darwin" ? `${home}/Library/Application Support` : `${home}/.local/share`;
  const bases = import_node_process.platform === "win32" ? [import_node_process.env.LOCALAPPDATA] : [import_node_process.env.XDG_DATA_HOME, usual];
  return [...new Set(bases)].filter(Boolean).map((base) => `${base}/harnessd/data`);
}
async function readEndpoint(file) {
  const { socket, token, root } = JSON.parse(await (0, import_promises.readFile)(file, "utf8"));
  if (typeof socket !== "string" || typeof token !== "string" || typeof root !== "string") return null;
  const port = /^127\.0\.0\.1:(\d+)$/.exec(socket)?.[1];
  if (port) return { address: { host: "127.0.0.1", port: Number(port) }, token, root };
  return import_node_process.platform !== "win32" && socket.startsWith("/") ? { address: { path: socket }, token, root } : null;
}

// src/daemon.ts
var NO_DAEMON = "No daemon is running for this vault. In a terminal, run “harnessd service install”, or “harnessd run”.";
var STOPPED = "The daemon stopped before it answered.";
var OTHER_VERSION = "The daemon is not of this plugin's version. Restart it, and run “harnessd connect obsidian”.";
var NO_SUCH_METHOD = -32601;
var SUBSCRIBE_MILLISECONDS = 1e4;
var Daemon = class {
  constructor(vault, onChange) {
    this.vault = vault;
    this.onChange = onChange;
  }
  vault;
  onChange;
  /** The newest status report, or null while no daemon answers. */
  report = null;
  endpoint = null;
  connecting = null;
  sockets = /* @__PURE__ */ new Set();
  isClosed = false;
  /** Does nothing when connected. It never fails: `report` tells how it went. */
  async connect() {
    if (this.report) return;
    await (this.connecting ??= this.subscribe().finally(() => this.connecting = null));
  }
  close() {
    this.isClosed = true;
    for (const socket of this.sockets) socket.destroy();
  }
  /** A vault's path as the daemon knows it. Null outside the root, and with no daemon. */
  pathOf(inVault) {
    return this.endpoint && pathFrom(this.endpoint.root, `${this.vault}/${inVault}`);
  }
  async call(method, params) {
    await this.connect();
    const { endpoint } = this;
    if (!endpoint) throw new Error(NO_DAEMON);
    return new Promise((resolve, reject) => {
      const socket = this.send(endpoint, method, params, ({ result, error }) => {
        if (error) reject(new Error(error.code === NO_SUCH_METHOD ? OTHER_VERSION : error.message));
        else resolve(result);
        socket.destroy();
      });
      socket.on("close", () => reject(new Error(STOPPED)));
    });
  }
  async subscribe() {
    this.vault = await (0, import_promises2.realpath)(this.vault).catch(() => this.vault);
    for (const endpoint of await endpointsFor(this.vault)) {
      if (await this.subscribeTo(endpoint).catch(() => false)) return;
    }
  }
  subscribeTo(endpoint) {
    return new Promise((resolve) => {
      const socket = this.send(endpoint, "subscribe", {}, ({ method, params, result }) => {
        if (method && method !== "changed") return;
        const report = result ?? params;
        if (report?.root !== endpoint.root) return void socket.destroy();
        socket.setTimeout(0);
        this.update(endpoint, report);
        resolve(true);
      });
      socket.setTimeout(SUBSCRIBE_MILLISECONDS);
      socket.on("timeout", () => socket.destroy());
      socket.on("close", () => {
        if (this.endpoint === endpoint) this.update(null, null);
        resolve(false);
      });
    });
  }
  update(endpoint, report) {
    [this.endpoint, this.report] = [endpoint, report];
    if (!this.isClosed) this.onChange();
  }
  /** Every failure ends in the socket's `close` event. */
  send(endpoint, method, params, onMessage) {
    if (this.isClosed) throw new Error("The plugin was turned off.");
    const socket = (0, import_node_net.createConnection)(endpoint.address);
    let unfinished = "";
    this.sockets.add(socket);
    socket.setEncoding("utf8");
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.sockets.delete(socket));
    socket.on("data", (chunk) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      try {
        for (const line of lines) onMessage(JSON.parse(line));
      } catch {
        socket.destroy();
      }
    });
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params, token: endpoint.token || void 0 })}
`);
    return socket;
  }
};

// src/filing.ts
var TRIES = 5;
var PAUSE_MILLISECONDS = 400;
var HELD_MILLISECONDS = 3e5;
var Filing = class {
  constructor(daemon, notes, isAutomatic) {
    this.daemon = daemon;
    this.notes = notes;
    this.isAutomatic = isAutomatic;
  }
  daemon;
  notes;
  isAutomatic;
  /** A note's requests run one after another. */
  queues = /* @__PURE__ */ new WeakMap();
  /** The notes that the person has been in since they were filed. Any other waits for the daemon's quiet period. */
  visited = /* @__PURE__ */ new WeakSet();
  /** What each note was last offered as, unasked, so that a draft that must wait is not sent over and over. */
  offered = /* @__PURE__ */ new WeakMap();
  /** The notes whose last edits were never made. The daemon would take their drafts for a filing that was undone. */
  unapplied = /* @__PURE__ */ new WeakSet();
  results = /* @__PURE__ */ new WeakMap();
  now(file) {
    return this.asked(file, (note, again) => this.propose(file, note, false, again));
  }
  track(file) {
    return this.asked(file, (note) => this.daemon.call("track", note));
  }
  undo(file) {
    return this.asked(file, (note) => this.daemon.call("undo", note));
  }
  visit(file) {
    this.visited.add(file);
    this.offered.delete(file);
  }
  /** Null when the note is not due, or the person came back to it. */
  unasked(file) {
    const isAllowed = () => this.isAutomatic() && !this.notes.isUnderCursor(file);
    const exchange = (isLate) => this.exchange(file, (note, again) => this.propose(file, note, true, again || isLate), isAllowed);
    return this.inTurn(file, async () => {
      if (!isAllowed() || !this.isDue(file)) return null;
      const late = this.unapplied.has(file) ? await exchange(true) : null;
      if (late?.edits.length) return late;
      const text = await this.notes.read(file);
      const last = this.offered.get(file);
      if (last?.text === text && Date.now() < last.until) return null;
      this.offered.set(file, { text, until: Date.now() + HELD_MILLISECONDS });
      const proposal = await exchange(false);
      if (proposal && proposal.state !== "held") this.offered.set(file, { text, until: Infinity });
      if (proposal?.edits.length) this.visited.delete(file);
      return proposal;
    });
  }
  /** Forgets the notes that the daemon finds clean: a jot may come for one whose text has not changed. */
  onReport() {
    for (const file of this.notes.open()) if (!this.listed(file)) this.offered.delete(file);
  }
  /** Where the last filing left the note, if it still has that text. The daemon only sees that it is open. */
  async standing(file) {
    const last = this.results.get(file);
    return last && last.text === await this.notes.text(file) ? last : null;
  }
  isDue(file) {
    if (this.daemon.report?.daemon.state !== "watching") return false;
    const listed = this.listed(file);
    return this.unapplied.has(file) || !!listed && (this.visited.has(file) || listed.reason === "open-in-editor");
  }
  listed(file) {
    const path = this.daemon.pathOf(file.path);
    return this.daemon.report?.notes.find((note) => note.path.normalize("NFC") === path);
  }
  async propose(file, note, unasked, again) {
    const proposal = await this.daemon.call("propose", { ...note, unasked, again });
    if (proposal.edits.length) this.unapplied.add(file);
    else this.unapplied.delete(file);
    return proposal;
  }
  async asked(file, ask) {
    const proposal = await this.inTurn(file, () => this.exchange(file, ask, () => true));
    if (!proposal) throw new Error("The note kept changing, so it was left as it is. Try again in a moment.");
    return proposal;
  }
  /** Null when the edits could not be made. */
  async exchange(file, ask, isAllowed) {
    await this.daemon.connect();
    for (let attempt = 0; attempt < TRIES && isAllowed(); attempt++) {
      if (attempt) await this.typingPause(file);
      const [text, path] = [await this.notes.read(file), this.daemon.pathOf(file.path)];
      if (path === null) throw new Error(this.daemon.report ? "This note is outside the notes folder." : NO_DAEMON);
      const proposal = await ask({ path, text }, attempt > 0);
      if (!proposal.edits.length || await this.notes.apply(file, text, proposal, isAllowed)) {
        if (proposal.edits.length) this.unapplied.delete(file);
        this.results.set(file, proposal);
        return proposal;
      }
    }
    return null;
  }
  /** Edits that are asked for between two key presses would be stale on arrival. */
  async typingPause(file) {
    for (let before = null, now = await this.notes.text(file); now !== before; now = await this.notes.text(file)) {
      before = now;
      await sleep(PAUSE_MILLISECONDS);
    }
  }
  inTurn(file, work) {
    const turn = (this.queues.get(file) ?? Promise.resolve()).then(work, work);
    this.queues.set(file, turn);
    return turn;
  }
};

// src/jot.ts
var import_obsidian = require("obsidian");
var JotModal = class extends import_obsidian.Modal {
  constructor(app, draft, send) {
    super(app);
    this.draft = draft;
    this.send = send;
  }
  draft;
  send;
  isSending = false;
  onOpen() {
    this.setTitle("Jot");
    const area = new import_obsidian.TextAreaComponent(this.contentEl).setPlaceholder("Write a thought, to be filed in the right note").setValue(this.draft.text).onChange((text) => this.draft.text = text);
    area.inputEl.setAttrs({ rows: 5, cols: 50 });
    area.inputEl.focus();
    const submit = () => void this.submit(area);
    new import_obsidian.Setting(this.contentEl).addButton((button) => button.setButtonText("Jot").setCta().onClick(submit));
    this.scope.register(["Mod"], "Enter", () => {
      submit();
      return false;
    });
  }
  async submit(area) {
    const { text } = this.draft;
    if (this.isSending || !text.trim()) return;
    this.isSending = true;
    const isSent = await this.send(text);
    this.isSending = false;
    if (!isSent) return;
    if (this.draft.text.startsWith(text)) this.draft.text = this.draft.text.slice(text.length);
    if (this.draft.text.trim()) area.setValue(this.draft.text);
    else this.close();
  }
};

// src/notes.ts
var import_commands = require("@codemirror/commands");
var import_obsidian2 = require("obsidian");
var BOM = "\uFEFF";
var Notes = class {
  constructor(app) {
    this.app = app;
  }
  app;
  /** With those of tabs that Obsidian has not loaded yet, which stay unloaded. */
  open() {
    const paths = this.app.workspace.getLeavesOfType("markdown").map((leaf) => leaf.getViewState().state?.file);
    const files = paths.map((path) => typeof path === "string" ? this.app.vault.getFileByPath(path) : null);
    return new Set(files.filter((file) => file !== null));
  }
  /** A click in a sidebar or in another program does not leave a note. */
  isUnderCursor(file) {
    const { workspace } = this.app;
    const isActive = workspace.getActiveFile() === file || workspace.activeEditor?.file === file;
    return isActive || this.editors(file).some((view) => view.editor.hasFocus());
  }
  /** Saves first: a note must have opted in on the disk, and a pending autosave could undo a later write. */
  async read(file) {
    await this.save(file);
    return this.text(file);
  }
  async text(file) {
    return this.editors(file)[0]?.editor.getValue() ?? await this.app.vault.read(file);
  }
  /** Changes nothing, and returns false, unless the note still is `sent` and `isAllowed` says yes at that moment. */
  async apply(file, sent, proposal, isAllowed) {
    if (!this.editors(file).length) return this.applyToFile(file, sent, proposal.text, isAllowed);
    const views = this.editors(file);
    if (!isAllowed() || views.some((view2) => view2.editor.getValue() !== sent)) return false;
    const view = views.find(({ editor }) => editor.hasFocus()) ?? views[0];
    const codeMirror = view?.editor?.cm;
    if (!view || !codeMirror) throw new Error("This version of Obsidian has an editor that the plugin cannot change.");
    codeMirror.dispatch({
      changes: proposal.edits.map(({ start, end, text }) => ({ from: start, to: end, insert: text })),
      // An undo step of its own, even beside fresh typing.
      annotations: import_commands.isolateHistory.of("full"),
      // Live Preview would drop a change to what it hides, such as the front matter.
      filter: false
    });
    await view.save();
    return true;
  }
  /** Reading view takes no changes from an editor, and a tab that is not loaded has none. */
  async applyToFile(file, sent, text, isAllowed) {
    let isApplied = false;
    await this.save(file);
    await this.app.vault.process(file, (found) => {
      const mark = found.startsWith(BOM) && !sent.startsWith(BOM) ? BOM : "";
      isApplied = found === mark + sent && isAllowed() && !this.editors(file).length;
      return isApplied ? mark + text : found;
    });
    return isApplied;
  }
  async save(file) {
    for (const view of this.views(file)) await view.save();
  }
  editors(file) {
    return this.views(file).filter((view) => view.getMode() === "source");
  }
  /** Looked up each time, since a tab may show another note by now. */
  views(file) {
    const views = this.app.workspace.getLeavesOfType("markdown").map((leaf) => leaf.view);
    return views.filter((view) => view instanceof import_obsidian2.MarkdownView).filter((view) => view.file === file);
  }
};

// src/settings.ts
var import_obsidian3 = require("obsidian");
var DEFAULTS = { fileOnLeaving: true };
var name = "File a note once you have left it";
var desc = "It stays open in its tab. The note under the cursor is filed only when you ask.";
var SettingsTab = class extends import_obsidian3.PluginSettingTab {
  constructor(owner) {
    super(owner.app, owner);
    this.owner = owner;
  }
  owner;
  getSettingDefinitions() {
    return [{ name, desc, control: { type: "toggle", key: "fileOnLeaving" } }];
  }
  /** Only Obsidian before 1.13 calls this. */
  display() {
    const { settings } = this.owner;
    this.containerEl.empty();
    new import_obsidian3.Setting(this.containerEl).setName(name).setDesc(desc).addToggle(
      (toggle) => toggle.setValue(settings.fileOnLeaving).onChange((value) => {
        settings.fileOnLeaving = value;
        return this.owner.saveData(settings);
      })
    );
  }
};

// src/status.ts
var FILING = { label: "filing…", detail: "You can go on typing." };
async function statusOf(daemon, filing, file) {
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
function describe({ kind, incoming, state, reason, detail }) {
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

// src/main.ts
var RECONNECT_MILLISECONDS = 3e3;
var LEAVING_MILLISECONDS = 2e3;
var NOTICE_MILLISECONDS = 8e3;
var SHOWN_REMARKS = 3;
var HarnessdPlugin = class extends import_obsidian4.Plugin {
  settings = DEFAULTS;
  daemon;
  notes;
  filing;
  statusBar;
  status = null;
  statusRequests = 0;
  busy = /* @__PURE__ */ new Set();
  timer;
  isOff = false;
  async onload() {
    const { adapter } = this.app.vault;
    if (!(adapter instanceof import_obsidian4.FileSystemAdapter)) return;
    this.settings = { ...DEFAULTS, ...await this.loadData() };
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
  start() {
    if (this.isOff) return;
    const { workspace } = this.app;
    this.registerEvent(workspace.on("active-leaf-change", () => this.onMove()));
    this.registerEvent(workspace.on("file-open", () => this.onMove()));
    this.registerInterval(window.setInterval(() => void this.daemon.connect(), RECONNECT_MILLISECONDS));
    void this.daemon.connect().then(() => this.onMove());
  }
  addCommands() {
    const draft = { text: "" };
    const jot = (text) => this.attempt(async () => (await this.daemon.call("jot", { text })).summary);
    this.addNoteCommand("file-now", "File now", (file) => this.filing.now(file));
    this.addNoteCommand("track", "Track this note", (file) => this.filing.track(file));
    this.addNoteCommand("undo", "Undo the last filing", (file) => this.filing.undo(file));
    this.addCommand({ id: "jot", name: "Jot", callback: () => new JotModal(this.app, draft, jot).open() });
    this.addCommand({
      id: "review",
      name: "Open the review page",
      callback: () => this.attempt(async () => void window.open((await this.daemon.call("web", {})).url))
    });
  }
  addNoteCommand(id, name2, change) {
    const checkCallback = (isChecking) => {
      const file = this.activeNote();
      if (file && !isChecking) void this.attempt(() => this.whileBusy(file, change));
      return file !== null;
    };
    this.addCommand({ id, name: name2, checkCallback });
  }
  async whileBusy(file, change) {
    this.busy.add(file);
    void this.showStatus();
    try {
      return noticeOf(file, await change(file));
    } finally {
      this.busy.delete(file);
      void this.showStatus();
    }
  }
  onMove() {
    const file = this.activeNote();
    if (file) this.filing.visit(file);
    window.clearTimeout(this.timer);
    this.timer = void 0;
    this.refresh();
  }
  refresh() {
    if (this.isOff) return;
    void this.showStatus();
    this.timer ??= window.setTimeout(() => void this.fileOthers(), LEAVING_MILLISECONDS);
  }
  /** One at a time, and only while the person stays where they are. */
  async fileOthers() {
    const { timer } = this;
    const { report } = this.daemon;
    for (const file of this.notes.open()) {
      await this.attempt(async () => {
        const proposal = await this.filing.unasked(file);
        if (!proposal?.edits.length && proposal?.state !== "failed") return void 0;
        return noticeOf(file, proposal);
      });
      if (this.timer !== timer) return;
    }
    this.timer = void 0;
    if (this.daemon.report !== report) this.refresh();
  }
  async showStatus() {
    const [file, request] = [this.activeNote(), ++this.statusRequests];
    const unknown = (error) => ({ label: "no answer", detail: messageOf(error) });
    const isBusy = file && this.busy.has(file);
    const status = isBusy ? FILING : await statusOf(this.daemon, this.filing, file).catch(unknown);
    if (request !== this.statusRequests) return;
    this.status = status;
    this.statusBar.setText(`harnessd: ${status.label}`);
    (0, import_obsidian4.setTooltip)(this.statusBar, status.detail, { placement: "top" });
  }
  activeNote() {
    const file = this.app.workspace.getActiveFile();
    return file?.extension === "md" ? file : null;
  }
  /** Shows what the work has to say, or why it failed. */
  async attempt(work) {
    try {
      this.tell(await work());
      return true;
    } catch (error) {
      this.tell(`harnessd: ${messageOf(error)}`);
      return false;
    }
  }
  /** A notice takes a string as text, never as HTML. */
  tell(text) {
    if (text && !this.isOff) new import_obsidian4.Notice(text, NOTICE_MILLISECONDS);
  }
};
function noticeOf(file, { summary, remarks, state, detail }) {
  const more = remarks.length > SHOWN_REMARKS ? `And ${remarks.length - SHOWN_REMARKS} more.` : "";
  const why = state === "clean" || summary.includes(detail) ? "" : detail;
  const first = summary.startsWith(file.basename) ? summary : `${file.basename}: ${summary}`;
  return [first, why, ...remarks.slice(0, SHOWN_REMARKS), more].filter(Boolean).join("\n");
}
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
