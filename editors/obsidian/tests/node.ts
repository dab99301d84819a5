// The page's side of host.ts: each call is carried out by the real Node.

async function call<Result>(name: string, ...values: string[]): Promise<Result> {
  const response = await fetch(name, { method: "POST", body: JSON.stringify(values) });
  const { result, error } = (await response.json()) as { result: Result; error?: string };
  if (error) throw new Error(error);
  return result;
}

export const files = {
  readdir: (path: string) => call<string[]>("readdir", path),
  readFile: (path: string) => call<string>("readFile", path),
  realpath: (path: string) => call<string>("realpath", path),
  writeFile: (path: string, text: string) => call<void>("writeFile", path, text),
};

/** Every request that the plugin has written, and how many of its sockets are open. */
export const traffic = { requests: [] as unknown[], sockets: 0 };

export function createConnection(address: object) {
  const host = new WebSocket(`${location.href.replace("http", "ws")}socket`);
  const opened = new Promise((resolve) => host.addEventListener("open", resolve));
  const send = (method: string, value?: unknown) => void opened.then(() => host.send(JSON.stringify([method, value])));
  const on = (wanted: string, listener: (detail: unknown) => void) =>
    host.addEventListener("message", ({ data }) => {
      const [event, detail] = JSON.parse(data as string) as [string, unknown];
      if (event === wanted) listener(detail);
    });
  send("connect", address);
  traffic.sockets++;
  on("close", () => {
    traffic.sockets--;
    window.setTimeout(() => host.close());
  });
  return {
    on,
    setEncoding: (encoding: string) => send("setEncoding", encoding),
    setTimeout: (milliseconds: number) => send("setTimeout", milliseconds),
    destroy: () => send("destroy"),
    write(line: string) {
      traffic.requests.push(JSON.parse(line));
      send("write", line);
    },
  };
}
