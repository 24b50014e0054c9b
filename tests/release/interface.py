"""Describes the public Python interface. `python -m tests.release.interface` prints what `interface.json` holds."""

import ast
import enum
import importlib
import inspect
import json

# None stands for every name that the module defines without an underscore.
PUBLIC = {
    **dict.fromkeys(f"checks.{name}" for name in ("model", "config", "triage", "catalog", "tree", "explain")),
    "checks.config_file": ["parse_config", "find_config", "ConfigError", "CONFIG_PATHS"],
    "checks.wheel.batch": ["read_wheels", "join_batches", "WheelBatch"],
    "checks.wheel.check": ["check_wheels"],
    "checks.cmake.git": ["open_revisions"],
    "checks.cmake.check": ["check_source"],
    "checks.packages.index": ["open_index"],
    "checks.report.text": ["render_text"],
    "checks.report.markdown": ["render_markdown"],
    "checks.report.json_report": ["render_json"],
    "checks.report.sarif": ["render_sarif"],
    "checks.report.context": ["PullContext"],
    "bot.cli": ["main"],
    "handlers.action": ["run_action"],
}


def parameters(value):
    """Each as `name`, with `*` before a keyword-only one and `=` after an optional one."""
    try:
        found = inspect.signature(value).parameters.values() if callable(value) else ()
    except ValueError:
        return []
    fixed = (one for one in found if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return ["*" * (one.kind is one.KEYWORD_ONLY) + one.name + "=" * (one.default is not one.empty) for one in fixed]


def describe(value):
    if isinstance(value, enum.EnumMeta):
        return {"members": [f"{member.name}={member.value}" for member in value], "parameters": []}
    own = vars(value) if inspect.isclass(value) else ()
    return {"members": sorted(name for name in own if not name.startswith("_")), "parameters": parameters(value)}


def _defined(module):
    for node in ast.parse(inspect.getsource(module)).body:
        target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
        name = getattr(target, "name", None) or getattr(target, "id", "_")
        if not name.startswith("_"):
            yield name


if __name__ == "__main__":
    modules = {name: importlib.import_module(name) for name in PUBLIC}
    rows = (
        f'  "{path}:{name}": {json.dumps(describe(getattr(module, name)))}'
        for path, module in modules.items()
        for name in PUBLIC[path] or _defined(module)
    )
    print("{\n" + ",\n".join(rows) + "\n}")
