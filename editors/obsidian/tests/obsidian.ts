// A stand-in for as much of the `obsidian` module as the plugin uses. The real package holds only typings.
import { files } from "./node";
import { vault, workspace } from "./workspace";

export { FileSystemAdapter, MarkdownView } from "./workspace";

interface Command {
  name: string;
  callback?: () => unknown;
  checkCallback?: (isChecking: boolean) => boolean;
}

function add<Tag extends keyof HTMLElementTagNameMap>(parent: HTMLElement, tag: Tag, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

Object.assign(window, { sleep: (time: number) => new Promise((resolve) => window.setTimeout(resolve, time)) });
Object.assign(HTMLElement.prototype, {
  setText(this: HTMLElement, text: string) {
    this.textContent = text;
  },
  addClass(this: HTMLElement, name: string) {
    this.classList.add(name);
  },
  empty(this: HTMLElement) {
    this.replaceChildren();
  },
  setAttrs(this: HTMLElement, values: object) {
    for (const [name, value] of Object.entries(values)) this.setAttribute(name, String(value));
  },
});

export function setTooltip(element: HTMLElement, text: string): void {
  element.setAttribute("aria-label", text);
}

export class Notice {
  constructor(text: string) {
    add(document.body, "div", "notice").textContent = text;
  }
}

export class Plugin {
  readonly app = { vault, workspace };
  readonly commands: Command[] = [];
  settingTab?: PluginSettingTab;
  private readonly cleanups: (() => void)[] = [];

  constructor(private readonly folder: string) {}

  async onload(): Promise<void> {}
  unload = () => this.cleanups.forEach((cleanup) => cleanup());
  register = (cleanup: () => void) => this.cleanups.push(cleanup);
  registerEvent = this.register;
  registerInterval = (timer: number) => this.register(() => window.clearInterval(timer));
  registerDomEvent = (element: HTMLElement, name: string, listener: () => void) =>
    element.addEventListener(name, listener);
  addStatusBarItem = () => add(document.body, "div", "status-bar-item");
  addCommand = (command: Command) => this.commands.push(command);
  addSettingTab = (tab: PluginSettingTab) => (this.settingTab = tab);
  loadData = () => files.readFile(`${this.folder}/data.json`).then(JSON.parse, () => null);
  saveData = (data: object) => files.writeFile(`${this.folder}/data.json`, JSON.stringify(data));
}

export class PluginSettingTab {
  readonly containerEl = add(document.body, "div");
}

export class Modal {
  readonly contentEl = add(document.body, "dialog");
  readonly scope = {
    register: (_modifiers: string[], key: string, listener: () => void) =>
      this.contentEl.addEventListener("keydown", (event) => event.ctrlKey && event.key === key && listener()),
  };

  onOpen(): void {}
  setTitle = (title: string) => this.contentEl.setAttribute("aria-label", title);
  close = () => this.contentEl.remove();

  open(): void {
    this.contentEl.addEventListener("close", this.close);
    this.contentEl.showModal();
    this.onOpen();
  }
}

/** Obsidian's setters return their object. */
class Chained {
  protected set(element: HTMLElement, values: object): this {
    Object.assign(element, values);
    return this;
  }
}

export class TextAreaComponent extends Chained {
  readonly inputEl;

  constructor(parent: HTMLElement) {
    super();
    this.inputEl = add(parent, "textarea");
  }

  setPlaceholder = (placeholder: string) => this.set(this.inputEl, { placeholder });
  setValue = (value: string) => this.set(this.inputEl, { value });
  onChange = (listener: (text: string) => void) =>
    this.set(this.inputEl, { oninput: () => listener(this.inputEl.value) });
}

class Control extends Chained {
  constructor(private readonly input: HTMLInputElement) {
    super();
  }

  setButtonText = (value: string) => this.set(this.input, { type: "button", value });
  setCta = () => this;
  onClick = (onclick: () => void) => this.set(this.input, { onclick });
  setValue = (checked: boolean) => this.set(this.input, { type: "checkbox", checked });
  onChange = (listener: (isOn: boolean) => void) =>
    this.set(this.input, { onchange: () => listener(this.input.checked) });
}

export class Setting extends Chained {
  private readonly label;

  constructor(parent: HTMLElement) {
    super();
    this.label = add(parent, "label");
  }

  setName = (textContent: string) => this.set(this.label, { textContent });
  setDesc = (title: string) => this.set(this.label, { title });
  addButton = (build: (control: Control) => void) => build(new Control(add(this.label, "input")));
  addToggle = this.addButton;
}
