// Every page is whole without this script. It posts forms in place, keeps the page up to date, and adds the keys.

const POLL_MS = 2000;
const BUSY_POLL_MS = 500;
const NOTICE_MS = 6000;
// What the person has typed, ticked or opened outlasts an update.
const THEIRS = new Set(["value", "checked", "selected", "open"]);

const find = (selector) => document.querySelector(selector);
const parse = (html) => new DOMParser().parseFromString(html, "text/html");
const items = () => [...document.querySelectorAll("[data-item]")];
let shown = "";
let latestLook = 0;
let isPosting = false;
let timer;

async function refresh() {
  clearTimeout(timer);
  const look = ++latestLook;
  const start = performance.now();
  try {
    const answer = await fetch(location.href);
    const html = await answer.text();
    if (look !== latestLook) return;
    find("#offline").hidden = answer.status !== 403;
    if (html !== shown && answer.status !== 403) show(html);
  } catch {
    find("#offline").hidden = false;
  }
  // On a large root, looking takes no more than a twentieth of the time.
  if (look === latestLook) schedule(Math.min(20 * (performance.now() - start), 10 * POLL_MS));
}

function schedule(least = 0) {
  clearTimeout(timer);
  timer = setTimeout(poll, find("[data-busy]") ? BUSY_POLL_MS : Math.max(POLL_MS, least));
}

function poll() {
  if (!document.hidden && !isPosting) refresh();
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

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isPosting) return;
  isPosting = true;
  latestLook++;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const item = form.closest("[data-item]");
  const neighbours = item ? [...item.parentElement.querySelectorAll(":scope > [data-item]")] : [];
  const sent = find("#jotting")?.value;
  document.body.classList.add("posting");
  try {
    const answer = await fetch(form.action, { method: "POST", body });
    const notice = parse(await answer.text()).querySelector("#message .notice");
    if (!notice) throw new Error("refused");
    if (answer.ok && form.id === "jot") clearJotting(sent);
    if (answer.ok) item?.querySelector("details[open]")?.removeAttribute("open");
    const goesTo = notice.dataset.goesTo;
    if (goesTo && goesTo !== location.pathname) return location.assign(goesTo);
    await refresh();
    tell(notice);
    const after = neighbours.slice(neighbours.indexOf(item));
    if (document.activeElement === document.body) {
      const next = [...after, ...neighbours.reverse()].find((each) => each.isConnected);
      (next ?? find(".review [data-item]"))?.focus({ preventScroll: true });
    }
  } catch {
    find("#offline").hidden = false;
  } finally {
    isPosting = false;
    document.body.classList.remove("posting");
    schedule();
  }
});

// An unsent jotting is kept in the tab, so that it outlasts a visit to another page. Nothing else is stored.
function restoreJotting() {
  const box = find("#jotting");
  if (box && !box.value) box.value = sessionStorage.getItem("jotting") ?? "";
}

function clearJotting(sent) {
  const box = find("#jotting");
  // More may have been typed while it was on its way.
  if (box.value.startsWith(sent)) box.value = box.value.slice(sent.length);
  sessionStorage.setItem("jotting", box.value);
}

document.addEventListener("input", ({ target }) => target.id === "jotting" && sessionStorage.setItem("jotting", target.value));

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = menu.contains(target);
});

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

document.addEventListener("visibilitychange", poll);
restoreJotting();
schedule();
