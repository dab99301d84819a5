// The socket's client: one connection for the subscription, and one for each call, since `propose` can take minutes.
import { realpath } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { type Endpoint, endpointsFor, pathFrom } from "./endpoints";
import type { Message, Methods, Report } from "./protocol";

export const NO_DAEMON =
  "No daemon is running for this vault. In a terminal, run “harnessd service install”, or “harnessd run”.";
const STOPPED = "The daemon stopped before it answered.";
const OTHER_VERSION = "The daemon is not of this plugin's version. Restart it, and run “harnessd connect obsidian”.";
const NO_SUCH_METHOD = -32601;
const SUBSCRIBE_MILLISECONDS = 10_000;

export class Daemon {
  /** The newest status report, or null while no daemon answers. */
  report: Report | null = null;
  private endpoint: Endpoint | null = null;
  private connecting: Promise<void> | null = null;
  private readonly sockets = new Set<Socket>();
  private isClosed = false;

  constructor(
    private vault: string,
    private readonly onChange: () => void,
  ) {}

  /** Does nothing when connected. It never fails: `report` tells how it went. */
  async connect(): Promise<void> {
    if (this.report) return;
    await (this.connecting ??= this.subscribe().finally(() => (this.connecting = null)));
  }

  close(): void {
    this.isClosed = true;
    for (const socket of this.sockets) socket.destroy();
  }

  /** A vault's path as the daemon knows it. Null outside the root, and with no daemon. */
  pathOf(inVault: string): string | null {
    return this.endpoint && pathFrom(this.endpoint.root, `${this.vault}/${inVault}`);
  }

  async call<Name extends keyof Methods>(method: Name, params: Methods[Name][0]): Promise<Methods[Name][1]> {
    await this.connect();
    const { endpoint } = this;
    if (!endpoint) throw new Error(NO_DAEMON);
    return new Promise((resolve, reject) => {
      const socket = this.send(endpoint, method, params, ({ result, error }) => {
        if (error) reject(new Error(error.code === NO_SUCH_METHOD ? OTHER_VERSION : error.message));
        else resolve(result as Methods[Name][1]);
        socket.destroy();
      });
      socket.on("close", () => reject(new Error(STOPPED)));
    });
  }

  private async subscribe(): Promise<void> {
    this.vault = await realpath(this.vault).catch(() => this.vault);
    for (const endpoint of await endpointsFor(this.vault)) {
      if (await this.subscribeTo(endpoint).catch(() => false)) return;
    }
  }

  private subscribeTo(endpoint: Endpoint): Promise<boolean> {
    return new Promise((resolve) => {
      const socket = this.send(endpoint, "subscribe", {}, ({ method, params, result }) => {
        if (method && method !== "changed") return;
        const report = (result ?? params) as Report | undefined;
        // On Windows, the port in a stale file may be another program's by now.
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

  private update(endpoint: Endpoint | null, report: Report | null): void {
    [this.endpoint, this.report] = [endpoint, report];
    if (!this.isClosed) this.onChange();
  }

  /** Every failure ends in the socket's `close` event. */
  private send(endpoint: Endpoint, method: string, params: object, onMessage: (message: Message) => void): Socket {
    if (this.isClosed) throw new Error("The plugin was turned off.");
    const socket = createConnection(endpoint.address);
    let unfinished = "";
    this.sockets.add(socket);
    socket.setEncoding("utf8");
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.sockets.delete(socket));
    socket.on("data", (chunk: string) => {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      try {
        for (const line of lines) onMessage(JSON.parse(line) as Message);
      } catch {
        socket.destroy();
      }
    });
    socket.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params, token: endpoint.token || undefined })}\n`);
    return socket;
  }
}
