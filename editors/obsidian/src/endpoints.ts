// Finding the daemons that serve a vault, from the files that they leave in the user's data folder.
import { readdir, readFile } from "node:fs/promises";
import type { NetConnectOpts } from "node:net";
import { homedir } from "node:os";
import { env, platform } from "node:process";

export interface Endpoint {
  address: NetConnectOpts;
  token: string;
  root: string;
}

/** The path from a folder to something in it, or null. Obsidian composes accents, and a Mac's disk may not. */
export function pathFrom(folder: string, path: string): string | null {
  const spelled = (text: string) =>
    `${platform === "win32" ? text.replaceAll("\\", "/") : text}/`.replace(/\/+$/, "/").normalize("NFC");
  const [start, whole] = [spelled(folder), spelled(path)];
  return whole.startsWith(start) ? whole.slice(start.length, -1) : null;
}

/** Those whose root holds the vault or lies in it, the innermost first. A killed daemon leaves its file behind. */
export async function endpointsFor(vault: string): Promise<Endpoint[]> {
  const found: Endpoint[] = [];
  for (const data of dataFolders()) {
    for (const label of await readdir(data).catch(() => [])) {
      const endpoint = await readEndpoint(`${data}/${label}/endpoint.json`).catch(() => null);
      if (endpoint && (pathFrom(endpoint.root, vault) ?? pathFrom(vault, endpoint.root)) !== null) {
        found.push(endpoint);
      }
    }
  }
  return found.sort((one, other) => other.root.length - one.root.length);
}

function dataFolders(): string[] {
  // Flatpak and Snap point XDG_DATA_HOME at a folder of their own, and Snap does the same to HOME.
  const home = env.SNAP_REAL_HOME ?? homedir();
  const usual = platform === "darwin" ? `${home}/Library/Application Support` : `${home}/.local/share`;
  const bases = platform === "win32" ? [env.LOCALAPPDATA] : [env.XDG_DATA_HOME, usual];
  return [...new Set(bases)].filter(Boolean).map((base) => `${base}/harnessd/data`);
}

async function readEndpoint(file: string): Promise<Endpoint | null> {
  const { socket, token, root } = JSON.parse(await readFile(file, "utf8")) as Record<string, unknown>;
  if (typeof socket !== "string" || typeof token !== "string" || typeof root !== "string") return null;
  // Whatever the file says, a note goes nowhere but to this computer.
  const port = /^127\.0\.0\.1:(\d+)$/.exec(socket)?.[1];
  if (port) return { address: { host: "127.0.0.1", port: Number(port) }, token, root };
  return platform !== "win32" && socket.startsWith("/") ? { address: { path: socket }, token, root } : null;
}
