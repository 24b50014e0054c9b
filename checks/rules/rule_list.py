"""The explicit list of rules on build files, apart from those of `target-rename`."""

from collections.abc import Callable

from msgspec.structs import replace

from checks.catalog import CHECK_OF_RULE
from checks.model import Report, merge
from checks.rules.build_config.cuda_architectures import cuda_architectures
from checks.rules.build_config.lost_usage_requirements import lost_usage_requirements
from checks.rules.build_config.untyped_library import untyped_library
from checks.rules.build_config.version_floor import version_floor
from checks.rules.dependency.forbidden_link import forbidden_link
from checks.rules.duplicate_registry.static_registry_link import static_registry_link
from checks.rules.platform_tag.baseline_mismatch import baseline_mismatch
from checks.rules.rpath.absolute_install_rpath import absolute_install_rpath
from checks.source.change import Change
from checks.source.revision import Revision, Sides


def _no_wheel_for_platform(sides: Sides) -> Report | None:
    if not sides.change.deep:
        return None
    # Only a deep scan should pay for importing `packaging`.
    from checks.rules.dependency.no_wheel_for_platform_source import no_wheel_for_platform

    return no_wheel_for_platform(sides)


# Each returns findings that are already triaged, or None if the change does not concern it.
RULES: dict[str, Callable[[Sides], Report | None]] = {
    "forbidden-link": forbidden_link,
    "absolute-install-rpath": absolute_install_rpath,
    "static-registry-link": static_registry_link,
    "version-floor": version_floor,
    "cuda-architectures": cuda_architectures,
    "untyped-library": untyped_library,
    "lost-usage-requirements": lost_usage_requirements,
    "baseline-mismatch": baseline_mismatch,
    "no-wheel-for-platform": _no_wheel_for_platform,
}


def check_build_rules(change: Change) -> Report:
    sides = Sides(change, Revision(change, change.head), Revision(change, change.base))
    reports = [Report(deep=("build settings in the whole tree",) if change.deep else ())]
    for rule, run in RULES.items():
        check = CHECK_OF_RULE[rule]
        if check not in change.config.disable and (report := run(sides)):
            judged = report.findings or report.deep or not report.unchecked
            reports.append(replace(report, checks=frozenset({check} if judged else ())))
    return merge(reports)
