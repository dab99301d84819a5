// Serves the tests' page, and lends it what Electron would: Node's real files and sockets. It prints its address.
import { randomUUID } from "node:crypto";
import { readdir, readFile, realpath, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { type AddressInfo, createConnection, type NetConnectOpts, type Socket } from "node:net";
import { exit, stdin, stdout } from "node:process";
import { json } from "node:stream/consumers";
import { WebSocketServer } from "ws";

const base = `/${randomUUID()}/`;
const script = await readFile(new URL("page.js", import.meta.url));
const files: Record<string, (path: string, text: string) => Promise<unknown>> = {
  readdir: (path) => readdir(path),
  readFile: (path) => readFile(path, "utf8"),
  realpath: (path) => realpath(path),
  writeFile: (path, text) => writeFile(path, text),
};

const server = createServer((request, response) => {
  const name = request.url?.startsWith(base) ? request.url.slice(base.length) : "none";
  const call = files[name];
  if (name === "") response.end('<!doctype html><meta charset="utf-8"><body><script src="page.js"></script>');
  else if (name === "page.js") response.end(script);
  else if (!call) response.writeHead(404).end();
  else {
    json(request)
      .then((values) => call(...(values as [string, string])))
      .then((result) => response.end(JSON.stringify({ result })))
      .catch((error: Error) => response.end(JSON.stringify({ error: error.message })));
  }
});

new WebSocketServer({ server, path: `${base}socket` }).on("connection", (page) => {
  let socket: Socket | undefined;
  page.on("close", () => socket?.destroy());
  page.on("message", (data: Buffer) => {
    const [method, value] = JSON.parse(data.toString()) as [string, unknown];
    if (method === "connect") {
      socket = createConnection(value as NetConnectOpts);
      for (const event of ["data", "error", "timeout", "close"]) {
        socket.on(event, (detail: unknown) => page.send(JSON.stringify([event, detail])));
      }
    } else if (method === "setEncoding") socket?.setEncoding(value as "utf8");
    else if (method === "setTimeout") socket?.setTimeout(value as number);
    else if (method === "write") socket?.write(value as string);
    else socket?.destroy();
  });
});

server.listen(0, "127.0.0.1", () => stdout.write(`http://127.0.0.1:${(server.address() as AddressInfo).port}${base}\n`));
stdin.on("end", () => exit()).resume();
