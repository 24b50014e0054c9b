"""Words and edits for a stale use, which `stale-target` and `shim-misuse` share."""

from posixpath import dirname

from checks.model import Finding, Place, code
from checks.rules.target_rename.effects import Effect, Phase
from checks.rules.target_rename.hits import Edit, Hit
from checks.source.cmake.files import is_listfile
from checks.source.cmake.graph import Project, Role
from checks.source.cmake.uses import Position, Use
from checks.source.cmake.words import Word
from checks.source.renames.losses import Loss, family
from checks.source.renames.search import Occurrence

_WRAPPERS_NAMED = 4


def replace_advice(old: str, new: str | None, loss: Loss | None) -> str:
    if new:
        return f"Write {code(new)} in place of {code(old)}; {code('wheeltapper cmake --patch')} prints the edits."
    if loss and loss.parts:
        return f"Use the target that now has what is needed ({loss.parts}), or keep {code(old)} as a name for it."
    if loss and loss.new_name:
        return f"Install and export {code(loss.new_name)}, and use the name that it is exported under."
    return f"Remove the use, or bring {code(old)} back."


def use_hit(rule: str, use: Use, effect: Effect, *, summary: str, fix: str, cause: Place, new: str | None) -> Hit:
    word, call = use.word, use.call
    script = word.command.script
    line = script.line_at(use.offsets[0]) if use.offsets else word.line
    if effect.phase is not Phase.SILENT and (why := _why_unused(call.project)):
        effect = effect._replace(why=why, certain=False)
    elsewhere = (Place("used at", call.path, call.line),) if call.command is not word.command else ()
    finding = Finding(
        rule=rule,
        severity=effect.severity,
        subject=use.name,
        summary=summary,
        message=f"{_action(use)}{_route(use)} {effect.text}.",
        fix=fix,
        identity=(use.name, word.path),
        path=word.path,
        line=line,
        related=(cause, *elsewhere),
    )
    # Wrappers hand on to further wrappers in the usual case, and deal with the exceptions themselves.
    rank = (effect.rank, -len(call.context.wrappers) * (effect.phase is not Phase.CONFIGURE))
    if new is None:
        return Hit(finding, obstacle="nothing takes its place one for one", rank=rank)
    if not use.offsets:
        return Hit(finding, obstacle="the name is computed, not spelled out", rank=rank)
    return Hit(finding, tuple(Edit(script, offset, use.name, new) for offset in use.offsets), rank=rank)


def text_hit(word: Occurrence, finding: Finding, new: str | None, effect: Effect) -> Hit:
    if not effect.certain:
        return Hit(finding, obstacle="the word may mean something else")
    if new is None:
        return Hit(finding, obstacle="nothing takes its place one for one")
    return Hit(finding, (Edit(word.file, word.offset, word.name, new),))


def _why_unused(project: Project) -> str:
    """Why the code may never run."""
    if project.role is Role.UNCALLED:
        return "nothing here calls the function that holds it"
    if project.role is not Role.FRAGMENT or not is_listfile(project.root):
        return ""
    computed = (call for member in family(project) for call in member.opaque if call.name == "add_subdirectory")
    for call in computed:
        if project.root.startswith(call.context.directory) and _may_add(call.args[0], dirname(project.root)):
            return ""
    return f"no {code('add_subdirectory()')} leads to this file"


def _may_add(argument: Word, folder: str) -> bool:
    return any(
        not word.known and folder.endswith(word.text.rpartition("}")[2].rstrip("/")) for word in argument.options
    )


def _action(use: Use) -> str:
    name = code(use.name)
    if use.expression:
        return code(f"$<{use.expression}:{use.name}>")
    if use.position is Position.LINK:
        handed_out = use.call.name in ("set", "list")
        return f"Handing {name} to the package's users" if handed_out else f"Linking {name}"
    if use.position is Position.EXISTS:
        return code(f"if(TARGET {use.name})")
    return f"Passing {name} to {code(use.call.name + '()')}"


def _route(use: Use) -> str:
    """The wrappers between where the name is spelled and where it is used."""
    wrappers = use.call.context.wrappers
    spelled = use.word.command
    if spelled is use.call.command:
        return ""
    names = [code(each.name + "()") for each in wrappers[wrappers.index(spelled) if spelled in wrappers else 0 :]]
    if len(names) > _WRAPPERS_NAMED:
        names[2:-1] = [f"{len(names) - 3} more"]
    return f" through {' → '.join(names)}" if names else ""
