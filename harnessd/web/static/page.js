// Every page is whole without this script. It posts forms in place, keeps the page up to date, and adds the keys.

const LEAST_REST_MS = 300;
const MOST_REST_MS = 10000;
const NOTICE_MS = 6000;
const NO_ANSWER = '<div class="notice bad"><p>That got no answer, so it may not have been done.</p></div>';
// What the person has typed, ticked or opened outlasts an update.
const THEIRS = new Set(["value", "checked", "selected", "open"]);

const find = (selector) => document.querySelector(selector);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const items = () => [...document.querySelectorAll("[data-item]")];
const rest = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let shown = "";
let latestLook = 0;
// Actions are sent one after the other, and each only once.
let queue = Promise.resolve();
const queued = new Set();

async function refresh() {
  const look = ++latestLook;
  try {
    const answer = await fetch(location.href);
    const html = await answer.text();
    if (look !== latestLook) return;
    find("#offline").hidden = answer.status !== 403;
    if (html !== shown && answer.status !== 403) show(html);
  } catch {
    find("#offline").hidden = false;
  }
}

async function follow() {
  let since = "";
  let cost = 0;
  for (;;) {
    // On a large root, looking takes no more than a tenth of the time.
    await rest(Math.min(LEAST_REST_MS + 10 * cost, MOST_REST_MS));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    } else if (!find("[data-busy]")) {
      const answer = await fetch(`/next-change?since=${since}`).catch(() => null);
      since = answer?.ok ? await answer.text().catch(() => "") : "";
      if (!since) await rest(10 * LEAST_REST_MS);
    }
    await queue;
    const start = performance.now();
    await refresh();
    cost = performance.now() - start;
  }
}

function show(html) {
  const live = parse(html).getElementById("live");
  if (!live) return;
  shown = html;
  const isTheirs = (name, element) => THEIRS.has(name) && element.matches("details, option, textarea, input:not([type=hidden])");
  Idiomorph.morph(find("#live"), live, { callbacks: { beforeAttributeUpdated: (name, element) => !isTheirs(name, element) } });
  restoreJotting();
}

function tell(notice) {
  find("#notices").replaceChildren(...(notice?.textContent.trim() ? [notice] : []));
  if (!notice) return;
  const close = Object.assign(document.createElement("button"), { className: "icon-only", textContent: "×", ariaLabel: "Close" });
  close.addEventListener("click", () => notice.remove());
  // The focus stays where the person was.
  close.addEventListener("mousedown", (event) => event.preventDefault());
  notice.append(close);
  // What went wrong, or needs reading, stays until it is closed.
  if (notice.matches(".good, .plain") && !notice.querySelector(".remark")) setTimeout(() => notice.remove(), NOTICE_MS);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const { action } = form;
  const isJotting = form.id === "jot";
  // A second jotting would hold the first, which is still in the box.
  const name = isJotting ? action : `${action}?${body}`;
  if (queued.has(name)) return;
  queued.add(name);
  document.body.classList.add("posting");
  const jotting = isJotting ? find("#jotting").value : null;
  const item = form.closest("[data-item]");
  queue = queue
    .then(() => post(action, body, item, jotting))
    .catch(() => tell(parse(NO_ANSWER).body.firstChild))
    .finally(() => {
      queued.delete(name);
      document.body.classList.toggle("posting", queued.size > 0);
    });
});

async function post(action, body, item, jotting) {
  latestLook++;
  const neighbours = [...(item?.parentElement?.querySelectorAll(":scope > [data-item]") ?? [])];
  const answer = await fetch(action, { method: "POST", body });
  const notice = parse(await answer.text()).querySelector("#message .notice");
  if (!notice) throw new Error("refused");
  if (answer.ok && jotting !== null) clearJotting(jotting);
  if (answer.ok) item?.querySelector("details[open]")?.removeAttribute("open");
  const { goesTo } = notice.dataset;
  if (goesTo && goesTo !== location.pathname) return location.assign(goesTo);
  await refresh();
  tell(notice);
  // The item that had the focus has gone, so the next one takes it.
  if (document.activeElement === document.body) {
    const next = [...neighbours.slice(neighbours.indexOf(item)), ...neighbours.reverse()].find((each) => each.isConnected);
    (next ?? find(".review [data-item]"))?.focus({ preventScroll: true });
  }
}

// An unsent jotting is kept in the tab, so that it outlasts a visit to another page. Nothing else is stored.
function restoreJotting() {
  const box = find("#jotting");
  if (box && !box.value) box.value = sessionStorage.getItem("jotting") ?? "";
}

function clearJotting(sent) {
  const box = find("#jotting");
  // More may have been typed while it was on its way.
  const typed = box?.value ?? sent;
  const left = typed.startsWith(sent) ? typed.slice(sent.length) : typed;
  if (box) box.value = left;
  sessionStorage.setItem("jotting", left);
}

document.addEventListener("input", ({ target }) => target.id === "jotting" && sessionStorage.setItem("jotting", target.value));

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
});

// The box of a menu that has nothing else is ready for typing.
document.addEventListener("toggle", ({ target }) => target.open && target.querySelector(".to-theme:first-child [list]")?.focus(), true);

let lastKey = "";
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const before = lastKey;
  lastKey = "";
  if (key === "Enter" && (event.ctrlKey || event.metaKey) && target.id === "jotting") return target.form.requestSubmit();
  if (key === "Escape") {
    tell(null);
    target.closest("details")?.removeAttribute("open");
    return (target.closest("[data-item]") ?? find("#main")).focus({ preventScroll: true });
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, select, input:not([type=checkbox])")) return;
  const item = target.closest("[data-item]");
  const quoted = CSS.escape(key);
  const shortcut = find(`[data-shortcut="${quoted}"]`);
  lastKey = key;
  if (before === "g") find(`[data-go="${quoted}"]`)?.click();
  else if (key === "j" || key === "k") items()[item ? items().indexOf(item) + (key === "j" ? 1 : -1) : 0]?.focus();
  else if (shortcut) {
    event.preventDefault();
    if (shortcut.matches("button")) shortcut.click();
    else shortcut.focus();
  }
  // A key that is held down would go on to the next item, and the next.
  else if (!event.repeat) item?.querySelector(`[data-key~="${quoted}"]`)?.click();
});

restoreJotting();
follow();
