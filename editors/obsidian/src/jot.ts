import { type App, Modal, Setting, TextAreaComponent } from "obsidian";

/** It stays open, with its text, until `send` says that the daemon has it. */
export class JotModal extends Modal {
  private isSending = false;

  constructor(
    app: App,
    /** Kept by the plugin, so that a stray Escape or click loses nothing. */
    private readonly draft: { text: string },
    private readonly send: (text: string) => Promise<boolean>,
  ) {
    super(app);
  }

  override onOpen(): void {
    this.setTitle("Jot");
    const area = new TextAreaComponent(this.contentEl)
      .setPlaceholder("Write a thought, to be filed in the right note")
      .setValue(this.draft.text)
      .onChange((text) => (this.draft.text = text));
    area.inputEl.setAttrs({ rows: 5, cols: 50 });
    area.inputEl.focus();
    const submit = () => void this.submit(area);
    new Setting(this.contentEl).addButton((button) => button.setButtonText("Jot").setCta().onClick(submit));
    this.scope.register(["Mod"], "Enter", () => {
      submit();
      return false;
    });
  }

  private async submit(area: TextAreaComponent): Promise<void> {
    const { text } = this.draft;
    if (this.isSending || !text.trim()) return;
    this.isSending = true;
    const isSent = await this.send(text);
    this.isSending = false;
    if (!isSent) return;
    // What was typed meanwhile stays.
    if (this.draft.text.startsWith(text)) this.draft.text = this.draft.text.slice(text.length);
    if (this.draft.text.trim()) area.setValue(this.draft.text);
    else this.close();
  }
}
