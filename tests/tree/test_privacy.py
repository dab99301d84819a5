"""A theme's tier."""

import shutil
import subprocess

import pytest

from harnessd.note.confidentiality import reads_as_confidential
from tests.kit.harness import incoming, note_text, read

RULES = "- Beds face south.\n\n### Rules for agents\n- {}"


@pytest.fixture
def engines(harness):
    made = {tier: harness.engine(tier, default=tier == "cloud", privacy=tier) for tier in ("cloud", "zdr", "local")}
    harness.configure(privacy={"zdr": "zdr", "local": "local"})
    return made


def tiers_called(harness, engines):
    harness.run("distill")
    return {request["theme"]: tier for tier, engine in engines.items() for request in engine.requests("distill")}


def test_a_key_sets_the_tier_and_one_that_is_not_understood_is_local(harness, engines):
    headers = {
        "none": ("", "cloud"),
        "open": ("privacy: cloud", "cloud"),
        "zdr": ("Privacy: ZDR", "zdr"),
        "listed": ("privacy:\n  - zdr", "zdr"),
        "typo": ("privacy: clod", "local"),
        "boolean": ("privacy: false", "local"),
        "empty": ("privacy:", "local"),
        "twice": ("privacy: local\nprivacy: cloud", "local"),
    }
    for name, (header, _) in headers.items():
        harness.theme(name, header=header, incoming="a draft")
    assert tiers_called(harness, engines) == {name: tier for name, (_, tier) in headers.items()}


def test_a_theme_takes_the_strictest_of_its_enclosing_themes(harness, engines):
    harness.theme("health", header="privacy: zdr", status="archived")
    harness.theme("health/knee", header="privacy: cloud", incoming="a draft")
    harness.theme("health/knee/scan", header="privacy: local", incoming="a draft")
    harness.theme("broken", text="---\nstatus: active\nprivacy: [local\n---\n")
    harness.theme("broken/inner", incoming="a draft")
    harness.theme("hidden", header="privacy: local\nharnessd: ignore")
    harness.theme("hidden/deep", incoming="a draft")
    assert tiers_called(harness, engines) == {"knee": "zdr", "scan": "local", "inner": "local", "deep": "local"}


def test_a_confidentiality_rule_makes_a_theme_local_unless_a_key_says_otherwise(harness, engines):
    harness.theme("ruled", context=RULES.format("Never send this to the cloud."), incoming="a draft")
    harness.theme("keyed", header="privacy: cloud", context=RULES.format("Confidential."), incoming="a draft")
    harness.theme("parent", context="### 🔒 Règles pour les agents\nNe doit pas quitter la machine.")
    harness.theme("parent/child", incoming="a draft")
    harness.theme("fact", context="- The offer is confidential.", incoming="a draft")
    assert tiers_called(harness, engines) == {"ruled": "local", "keyed": "cloud", "child": "local", "fact": "cloud"}


def test_a_private_theme_is_in_no_other_request_and_has_its_own_trash(harness, engines):
    harness.theme(incoming="a draft\n\n@knee swollen again")
    knee = harness.theme("knee", header="privacy: local", context="- torn meniscus", incoming="ice helps")
    harness.run("distill")
    assert not [word for word in ("knee", "meniscus", "ice helps") if word in engines["cloud"].heard()]
    assert engines["local"].requests("distill")[0]["themes"] == []
    assert "ice helps" in read(knee.parent / "9-trash" / "trash.md")
    assert "knee" not in harness.trashed()


def test_a_theme_on_another_file_system_is_local(harness):
    namespace = ["unshare", "--map-root-user", "--mount"]
    vault = harness.root / "vault"
    vault.mkdir()
    mount = ["mount", "-t", "tmpfs", "none", vault]
    if not shutil.which("unshare") or subprocess.run([*namespace, *mount], capture_output=True).returncode:
        pytest.skip("needs a mount namespace of its own")
    engine = harness.engine()
    script = 'mount -t tmpfs none . && cd "$PWD" && mkdir knee && cat > knee/knee.md && exec "$@"'
    command = [*namespace, "sh", "-c", script, "sh", *harness.command("distill")]
    done = subprocess.run(command, cwd=vault, input=note_text(incoming="x"), capture_output=True, text=True)
    assert (done.returncode, engine.requests()) == (75, [])
    assert "knee: no engine may see it. This theme has `privacy: local`" in done.stdout


def test_without_an_engine_of_its_tier_a_note_is_held(harness):
    engine = harness.engine()
    file = harness.theme(header="privacy: zdr", incoming="todo: rest")
    assert harness.run("distill").code == 75
    assert (harness.status("garden")["reason"], incoming(file), engine.requests()) == ("privacy", "todo: rest", [])


@pytest.mark.parametrize(
    "rule",
    [
        "This content must not leave the machine.",
        "Local models only.",
        "Use a local model for this project.",
        "No cloud.",
        "Don’t upload anything from here.",
        "Do not share with third parties.",
        "Under NDA.",
        "Medical data: keep it on this laptop.",
        "ZDR providers only.",
        "Only process with Ollama.",
        "Cloud models are forbidden here.",
        "Air-gapped work only.",
        "For my eyes only.",
        "Top secret.",
        "Nothing in this note may be sent\n  to a hosted model.",
        "Le contenu ne doit pas quitter la machine.",
        "Modèle local uniquement.",
        "Données sensibles.",
        "Ne jamais envoyer à un service en ligne.",
        "Strictement confidentiel.",
        "À traiter en local.",
        "Cloud interdit.",
        "Soumis au secret professionnel.",
    ],
)
def test_these_rules_ask_for_confidentiality(rule):
    assert reads_as_confidential(rule)


@pytest.mark.parametrize(
    "rule",
    [
        "Keep entries short.",
        "Use metric units. Never convert prices.",
        "Prefer local suppliers.",
        "Keep dates in local time.",
        "Do not rewrite my sentences.",
        "Never merge two sentences.",
        "No emoji.",
        "Écrire en français.",
        "Ne pas reformuler les citations.",
        "Pas de tutoiement.",
        "Ne pas écrire à la première personne.",
        "Sort actions by folder.",
    ],
)
def test_these_rules_do_not(rule):
    assert not reads_as_confidential(rule)
