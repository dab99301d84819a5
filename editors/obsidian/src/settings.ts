import { type Plugin, PluginSettingTab, Setting, type SettingDefinitionItem } from "obsidian";

export interface Settings {
  fileOnLeaving: boolean;
}

export const DEFAULTS: Settings = { fileOnLeaving: true };
const name = "File a note once you have left it";
const desc = "It stays open in its tab. The note under the cursor is filed only when you ask.";

export class SettingsTab extends PluginSettingTab {
  constructor(private readonly owner: Plugin & { settings: Settings }) {
    super(owner.app, owner);
  }

  override getSettingDefinitions(): SettingDefinitionItem[] {
    return [{ name, desc, control: { type: "toggle", key: "fileOnLeaving" } }];
  }

  /** Only Obsidian before 1.13 calls this. */
  override display(): void {
    const { settings } = this.owner;
    this.containerEl.empty();
    new Setting(this.containerEl)
      .setName(name)
      .setDesc(desc)
      .addToggle((toggle) =>
        toggle.setValue(settings.fileOnLeaving).onChange((value) => {
          settings.fileOnLeaving = value;
          return this.owner.saveData(settings);
        }),
      );
  }
}
