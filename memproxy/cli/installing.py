"""Commands that put memproxy into the system, check it, and take it out again."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from memproxy.cli.common import AsJson, Commands, Port, Yes, full_path
from memproxy.cli.output import agrees, confirm, say, say_json, warn
from memproxy.errors import MemproxyError, cause_of
from memproxy.home import Home

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")]


def setup(
    dry_run: DryRun = False,
    yes: Yes = False,
    port: Port = None,
    proxy: Annotated[bool, typer.Option(help="Set the system's proxy.")] = True,
    autostart: Annotated[bool, typer.Option(help="Start memproxy at login.")] = True,
    replace_proxy: Annotated[
        bool, typer.Option("--replace-proxy", help="Replace a proxy setting that is in use.")
    ] = False,
    system_store: Annotated[
        bool,
        typer.Option(
            "--system-store", help="Linux: also trust the CA for all programs, with sudo."
        ),
    ] = False,
) -> None:
    """Give your everyday browser memory: trust the CA, set the proxy, start at login."""
    from memproxy.settings import load_settings
    from memproxy.system import launch
    from memproxy.system.installation import Installation
    from memproxy.system.setup import Setup

    home = Home.locate()
    usual_port = load_settings(home).port
    port = port or home.running_port() or usual_port
    installation = Installation(home, Setup(home), port, warn, autostart, proxy, system_store)
    plan = installation.pending()
    steps = plan.trust + plan.autostart + plan.proxy

    def how_to_start() -> str:
        run = "memproxy run" + (f" --port {port}" if port != usual_port else "")
        return "" if home.running_port() == port else f" Start the proxy with `{run}`."

    for step in steps:
        say(step.title + (f", in place of {step.replaces}" if step.replaces else ""))
        for action in dict.fromkeys(map(str, step.do)):  # two files may need the same folder
            say(f"    {action}")
    for note in plan.notes:
        warn(note)
    if not steps or dry_run:
        say("Nothing was changed." if steps else f"Everything is set up already.{how_to_start()}")
        return
    if (theirs := [step.replaces for step in steps if step.replaces]) and not replace_proxy:
        raise MemproxyError(
            f"a proxy is already set ({theirs[0]}), so nothing was changed. If you need it to get "
            "out, chain it with `memproxy config set upstream URL`. Then add --replace-proxy, or "
            "--no-proxy to leave it"
        )
    if home.running_port() != port:
        launch.check_port("127.0.0.1", port)  # the PAC must not point the browser at a stranger
    if not yes:
        confirm("Make these changes? `memproxy uninstall` undoes them.")
    say(f"Tried the proxy: {installation.carry_out()}.")
    say(f"Done.{how_to_start()} Restart your browser, then check with `memproxy doctor`.")


def uninstall(
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask. The data is kept.")] = False,
    delete_data: Annotated[
        bool | None, typer.Option("--delete-data/--keep-data", help="What to do with your memory.")
    ] = None,
) -> None:
    """Undo `setup`, stop the proxy, and remove the CA and its key."""
    from memproxy.system import ca, launch
    from memproxy.system.browser import browser_profile
    from memproxy.system.setup import Setup

    home = Home.locate()
    installer = Setup(home)
    steps = installer.journal()[::-1]
    for step in steps:
        say(f"Undo: {step.title}")
        for action in step.undo:
            say(f"    {action}")
    say(f"Stop the proxy, and remove the CA and its key from {ca.folder_of(home)}")
    if dry_run:
        say("Nothing was changed.")
        return
    if not yes:
        confirm("Go ahead?")
    for step in steps:
        try:
            for complaint in installer.undo(step):
                warn(complaint)
        except (MemproxyError, OSError) as error:  # the rest is undone all the same
            warn(cause_of(error))
    launch.stop_proxy(home)
    ca.remove(home)
    if left := installer.journal():
        raise MemproxyError(
            f"not undone: {'; '.join(step.title for step in left)}. Run `memproxy uninstall` "
            f"again, or undo that by hand and delete {installer.path}"
        )
    if delete_data is None:
        delete_data = not yes and agrees(
            f"Also delete your memory in {home.path}? This cannot be undone."
        )
    if delete_data:
        home.delete()
        for snap in False, True:
            shutil.rmtree(browser_profile(home, snap), ignore_errors=True)
    say(
        "Uninstalled, and the data deleted."
        if delete_data
        else f"Uninstalled. Your memory is still in {home.path}."
    )


def doctor(
    report: Annotated[
        bool,
        typer.Option(
            "--report", help="Write the shape of unrecognised traffic: no text, ids or cookies."
        ),
    ] = False,
    output: Annotated[
        Path | None, typer.Argument(help="A file for the report, in place of stdout.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check everything that memory depends on, and say how to mend what fails."""
    import json

    from memproxy.system import doctor

    if report:
        text = json.dumps(doctor.report(Home.locate()), indent=2)
        if output:
            full_path(output).write_text(text + "\n", encoding="utf-8")
        else:
            say(text)
        return
    findings = []
    for finding in doctor.examine(Home.locate()):
        findings.append(finding)
        if not as_json:
            say(
                f"{finding.level:8}{finding.name}: {finding.detail}"
                + (f"\n{'':8}fix: {finding.fix}" if finding.fix else "")
            )
    if as_json:
        say_json(findings, indent=2)
    raise typer.Exit(any(finding.level == "failure" for finding in findings))


def cert(
    renew: Annotated[
        bool, typer.Option("--renew", help="Make a new CA, and untrust the old one.")
    ] = False,
) -> None:
    """Print the public CA certificate as PEM. It is made on first use."""
    from memproxy.system import ca, launch
    from memproxy.system.setup import Setup

    home = Home.locate()
    if renew:
        installer = Setup(home)
        for step in installer.journal():
            if step.key.startswith("trust"):
                for complaint in installer.undo(step):
                    warn(complaint)
        if launch.stop_proxy(home):  # browsers would now refuse its certificates
            warn("stopped the proxy, which was using the old CA")
        ca.remove(home)
        warn("made a new CA: run `memproxy setup` again if you use it, or else `memproxy run`")
    print(ca.authority(home).pem, end="")


def addon_path() -> None:
    """Print the path of the script for `mitmdump -s` and `mitmweb -s`."""
    from memproxy.system import launch

    say(launch.addon_path())


COMMANDS: Commands = {
    "setup": setup,
    "doctor": doctor,
    "uninstall": uninstall,
    "cert": cert,
    "addon-path": addon_path,
}
