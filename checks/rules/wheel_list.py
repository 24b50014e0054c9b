"""The explicit list of the rules on wheels. Each is a pure function of an `Inspection`."""

from collections.abc import Callable, Iterable

from checks.model import Finding
from checks.rules.dependency.cuda_torch_library import cuda_torch_library
from checks.rules.dependency.missing_symbol import missing_symbol
from checks.rules.dependency.no_wheel_for_platform import no_wheel_for_platform
from checks.rules.dependency.undeclared_provider import undeclared_provider
from checks.rules.dependency.unprovided_library import unprovided_library
from checks.rules.duplicate_registry.hidden_registry_copy import hidden_registry_copy
from checks.rules.duplicate_registry.registry_copy import registry_copy
from checks.rules.duplicate_registry.suspected_registry import suspected_registry
from checks.rules.platform_tag.executable_stack import executable_stack
from checks.rules.platform_tag.symbol_version_too_new import symbol_version_too_new
from checks.rules.platform_tag.tag_mismatch import tag_mismatch
from checks.rules.platform_tag.wrong_architecture import wrong_architecture
from checks.rules.rpath.absolute_path import absolute_path
from checks.rules.rpath.build_path import build_path
from checks.rules.rpath.escaping_path import escaping_path
from checks.rules.rpath.unreachable_library import unreachable_library
from checks.rules.rpath.working_directory_path import working_directory_path
from checks.wheel.inspection import Inspection

RULES: tuple[Callable[[Inspection], Iterable[Finding]], ...] = (
    unprovided_library,
    undeclared_provider,
    cuda_torch_library,
    missing_symbol,
    no_wheel_for_platform,
    unreachable_library,
    build_path,
    absolute_path,
    working_directory_path,
    escaping_path,
    registry_copy,
    suspected_registry,
    hidden_registry_copy,
    symbol_version_too_new,
    wrong_architecture,
    tag_mismatch,
    executable_stack,
)
