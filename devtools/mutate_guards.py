"""Removes each ownership and rights check in turn, in a copy of the tree, and expects a unit test to fail.

Exits with 1 if a removal goes unnoticed, and with 2 if the list no longer fits the source.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("tenancy_test", "proxy_test", "rules_test")
PRECOMPILED = ("algorithm", "chrono", "functional", "map", "memory", "mutex", "set", "string", "variant")

# For each file under tenancy/: the text of a check, and what stands in for it once it is removed.
# White space in a text matches any white space, and the text must occur exactly once.
# fmt: off
CHECKS: dict[str, list[tuple[str, str]]] = {
    "ownership.cpp": [
        ('if (cluster_name.starts_with("_tenantry")) return true;', ""),
        ("return kind == Kind::topic &&", "return false &&"),
        ("pin != pins_.end()", "false"),
        ("std::set<size_t, std::greater<>> lengths", "std::set<size_t> lengths"),
        ("owner.space->app_id.empty() ||", "true ||"),
    ],
    "policy.cpp": [
        ("!active_namespaces(grant.spaces).empty()", "true"),
    ],
    "grant_index.cpp": [
        ("if (grant.topics) {", "if (false) {"),
        ("grant.spaces.name.value_or(std::string(every_namespace))", "std::string(every_namespace)"),
        ("scopes_.find(tenant)", "scopes_.begin()"),
    ],
    "principal.cpp": [
        ("if (!space.active) return {}; Rights rights = space.everyone;", "Rights rights = space.everyone;"),
        ("if (&space == home_) rights |=", "rights |="),
        ("if (!space.active) return {}; Rights rights = &space", "Rights rights = &space"),
        ("if (!space.active) return unauthorized", "if (false) return unauthorized"),
        ("if (!topic.rights.any())", "if (false)"),
        ("if (!owned)", "if (false)"),
        ("topic.local_name != local_name && is_hidden(owner, topic.cluster_name)", "false"),
        ("refusal = check(*topic, need)", "refusal = std::nullopt"),
        ("rights.any() && is_hidden(owner, cluster_name)", "false"),
        ("!rights.any() || !is_valid_topic(cluster_name)", "!is_valid_topic(cluster_name)"),
        ("if (!topic.rights.has(action))", "if (false)"),
        ("policy_->clashes_beyond(*topic.space, topic.cluster_name)", "false"),
        ("topic.space == home_ || policy_->in_listing(*topic.space)", "true"),
        ("if (!home_->active)", "if (false)"),
        ("(at_home ? at_home_ : anywhere_).has(action)", "anywhere_.has(action)"),
        ("refusal = check_ids(kind, need)", "refusal = std::nullopt"),
        ("if (owner.space != home_) {", "if (false) {"),
        ("owner.adopted != adopts(*home_, kind, written)", "false"),
        ("owner.space != home_ || check_ids", "owner.space == nullptr || check_ids"),
        ("|| check_ids(kind, Need::describe)", ""),
        ("if (adopts(*home_, kind, local_name)) return std::nullopt;", ""),
    ],
    "principal_comparison.cpp": [
        ("if (!keeps(*before.home_, std::nullopt, before.at_home_)) return false;", ""),
        ("if (!keeps(*space, std::nullopt, space->everyone)) return false;", ""),
        ("if (!keeps(*space, grant.topics, grant.rights)) return false;", ""),
    ],
    "rules/context.cpp": [
        ("topic && principal().lists(*topic)", "topic"),
        ("topic = principal().find_topic(*name);", "topic = Topic{&principal().home(), *name, *name, Rights::all()};"),
        ("refusal = principal().check(*topic, need)", "refusal = std::nullopt"),
        ("return principal().find_topic(*name);", "return Topic{&principal().home(), *name, *name, Rights::all()};"),
        ("std::string(disguise) + to_hex(written.substr(0, longest))", "std::string(written)"),
        ("*topic)) : std::nullopt;", "*topic)) : std::string(cluster_name);"),
    ],
    "rules/request.cpp": [
        ("if (!id_decides(value, entry, context_.version()))", "if (true)"),
        ("resolve_topic(value.text(), rule.need)", "resolve_topic(value.text())"),
        ("resolve_id(*kind, value.text(), rule.need)", "resolve_id(*kind, value.text())"),
        ("if (context_.blanket_refusal) return context_.blanket_refusal;", ""),
        ("rule.guard != nullptr", "false"),
        ("rule.role == Role::resource ? check_other_resource(entry, rule) : std::nullopt", "std::nullopt"),
        ("broker && rule.need == Need::describe", "broker"),
        ('entry["Name"].text() == dead_letter_setting', "false"),
        ("if (!asked.written.empty()) value.set(context_.label_for_cluster(asked.written));", ""),
        ("rule.treatment != Treatment::mapped", "false"),
    ],
    "rules/response.cpp": [
        ("if (!check_id(entry)) return false;", ""),
        ("return !known || context_.principal().find_topic(*known).has_value();", "return true;"),
        ("return is_resource(entry, Resource::broker);", "return true;"),
        ('value.set(name.value_or(""));', "if (name) value.set(*name);"),
        ('entry["Name"].text() == dead_letter_setting', "false"),
        ("value.number() & allowed_operations(context_.principal(), rule.role, topic_rights_)", "value.number()"),
        ("if (!topic || !principal.lists(*topic)) return false;", "if (!topic) return true;"),
        ("!topic || !principal.lists(*topic)", "!topic"),
        ("return name.has_value();", "return true;"),
        ("return id.has_value();", "return true;"),
    ],
    "rules/records/produce_stream.cpp": [
        ("if (transaction_refusal_) return *transaction_refusal_;", ""),
        ("resolve_topic_id(written, Need::produce)", "resolve_topic_id(written, Need::describe)"),
        ("resolve_topic(written, Need::produce)", "resolve_topic(written)"),
    ],
    "rules/hooks/producer_ids.cpp": [
        ("return topic.space == &principal.home() &&", "return"),
        ("spelling == topic.local_name ||", "true ||"),
        ("if (answer->second.producer_id != producer_id) return false;", ""),
        ("is_own_producer(context, transaction, batch.producer_id())", "true"),
    ],
    "rules/hooks/duplicates.cpp": [
        ("!stored || !is_same_batch(sent, *stored)", "!stored"),
    ],
    "rules/records/produce_cache.cpp": [
        ("key_of(*found) == std::pair(kind, written)", "true"),
        ("if (version_ != exchange.dialect.version) forget();", ""),
        ("flexible && reader.varint() != 0", "flexible && (reader.skip_tags(), false)"),
        ("if (!input.starts_with(no_tags)) return Status::failed;", ""),
    ],
    "rules/records/produce_reply.cpp": [
        ("session.topic_ids.name_of(reader.take(uuid_size)) == nullptr", "reader.take(uuid_size).empty()"),
        ('reader.fail("a name was not asked for once");', ""),
        ("!plain ||", "(!plain && false) ||"),
    ],
    "rules/records/fetch_stream.cpp": [
        ("|| !topic->rights.has(Action::consume)", ""),
    ],
    "rules/hooks/fetch_sessions.cpp": [
        ("if (is_consumer(*replica_id)) continue;", "continue;"),
        ("!is_full(request) && (!ours || known->out_of_step)", "false"),
        ('if (!ours) request["SessionId"].set(int64_t{0});', ""),
    ],
    "rules/hooks/coordinators.cpp": [
        ('return refuse_cluster_action("share coordinators are for brokers");', "return std::nullopt;"),
        ("context.principal().rights_anywhere().has(Action::produce)", "true"),
        ('!subtopology["SourceTopicRegex"].items().empty()', "false"),
    ],
    "rules/hooks/listings.cpp": [
        ('if (topics.items().empty()) topics.append()["Name"].set("_tenantry.none");', ""),
        ('request["AllowAutoTopicCreation"].set(int64_t{0});', ""),
        ("name.set(context.label_for_cluster(name.text()));", ""),
        ('!is_public_broker_setting(setting["Name"].text())', "false"),
    ],
    "rules/hooks/topic_changes.cpp": [
        ("if (context.principal().check(topic, Need::create)) return std::nullopt;", ""),
    ],
    "rules/hooks/patterns.cpp": [
        ("topic && principal.lists(*topic) ?", "topic ?"),
        ("pattern.set(write_carrier(member.pattern, named));", ""),
        ("else if (!pattern.text().empty())", "else if (false)"),
        ("pattern.set_null(); return refusal;", "return refusal;"),
    ],
    "rules/scrub.cpp": [
        ("context_.environment.is_broker_address(text.substr(start, end - start))", "false"),
        ("!clashes && (!owned || prose)", "!clashes"),
        ("clashes = clashes_with_asked(name)", "clashes = false"),
        ('name.starts_with("_tenantry")', "false"),
    ],
    # Each row of the table is tested field by field, so a few stand for the rest.
    "rules/table.cpp": [
        ('{topic("Name", manage)}', '{topic("Name")}'),
        ('quiet(topic_id("ForgottenTopicsData.TopicId", consume)), plain("MemberId")',
         'quiet(topic_id("ForgottenTopicsData.TopicId")), plain("MemberId")'),
        ('topic("Topics.Name", create,', 'topic("Topics.Name", manage,'),
        ('group("GroupsNames", manage)', 'group("GroupsNames")'),
        ('{required(transaction()), group()}', '{required(transaction()), plain("GroupId")}'),
    ],
}
# fmt: on


class Misfit(Exception):
    """The run cannot say anything about the tests."""


@dataclass(frozen=True)
class Mutant:
    file: str
    text: str
    replacement: str

    def __str__(self) -> str:
        return f"{self.file}: `{self.text}` -> `{self.replacement}`"

    def apply(self, source: str) -> str:
        pattern = r"\s+".join(map(re.escape, self.text.split()))
        mutated, count = re.subn(pattern, lambda _: self.replacement, source)
        if count != 1:
            raise Misfit(f"{self}: the text occurs {count} times")
        return mutated


def copy_sources(tree: Path) -> None:
    """Leaves unchanged files alone, so that a kept directory rebuilds little."""
    for name in run(["git", "ls-files", "--cached", "--others", "--exclude-standard"], ROOT).splitlines():
        source, copy = ROOT / name, tree / name
        if source.is_file() and (not copy.exists() or copy.read_bytes() != source.read_bytes()):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())


def run(command: list[str], directory: Path) -> str:
    result = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        raise Misfit(f"{command[0]} failed:\n{result.stdout[-4000:]}")
    return result.stdout


def failed_test(program: Path) -> str | None:
    result = subprocess.run([program, "--gtest_fail_fast"], capture_output=True, timeout=300)
    failed = re.findall(r"\[  FAILED  \] (\w+\.\w+)", result.stdout.decode(errors="replace"))
    return None if result.returncode == 0 else failed[0] if failed else "a crash"


class Workshop:
    """A built copy of the tree. A mutant's object is linked ahead of the libraries, so it replaces their own."""

    def __init__(self, directory: Path, jobs: int) -> None:
        self.tree, self.build = directory / "tree", directory / "build"
        copy_sources(self.tree)
        unoptimised = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0"]
        # File by file, since a group's object would bring in a second copy of the mutant's functions.
        run(
            ["cmake", "-S", "tree", "-B", "build", "-G", "Ninja", *unoptimised, "-DTENANTRY_GROUP_SOURCES=OFF"],
            directory,
        )
        run(["ninja", f"-j{jobs}", *PROGRAMS], self.build)
        self.links = {program: self._link_command(program) for program in PROGRAMS}
        for program in PROGRAMS:
            if failure := failed_test(self.build / "tests" / program):
                raise Misfit(f"with nothing removed, {program} fails: {failure}")
        # Most of the time to compile one file goes to the standard headers.
        self.compile = [self.links[PROGRAMS[0]][0], "-std=c++20", "-O0", "-w", f"-I{self.tree}"]
        (self.build / "standard.h").write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED))
        run([*self.compile, "-x", "c++-header", "standard.h", "-o", "standard.h.gch"], self.build)

    def _link_command(self, program: str) -> list[str]:
        steps = run(["ninja", "-t", "commands", "-s", f"tests/{program}"], self.build).split("&&")
        return next(words for words in map(shlex.split, steps) if "-o" in words)

    def catch(self, mutant: Mutant) -> str | None:
        """The first test that fails without the check."""
        (self.build / "mutant.cpp").write_text(mutant.apply((self.tree / "tenancy" / mutant.file).read_text()))
        run([*self.compile, "-include", "standard.h", "-c", "mutant.cpp", "-o", "mutant.o"], self.build)
        for program in ("proxy_test", "rules_test") if mutant.file.startswith("rules/") else PROGRAMS:
            compiler, *arguments = self.links[program]
            arguments[arguments.index("-o") + 1] = "mutant_test"
            run([compiler, "mutant.o", *arguments], self.build)
            if failure := failed_test(self.build / "mutant_test"):
                return failure
        return None


def count_survivors(mutants: list[Mutant], workshop: Workshop) -> int:
    survivors = 0
    for mutant in mutants:
        failure = workshop.catch(mutant)
        print(f"{'caught by ' + failure if failure else 'SURVIVED'}: {mutant}", flush=True)
        survivors += failure is None
    return survivors


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="remove only the checks whose file or text holds one of these")
    parser.add_argument("--directory", type=Path, help="keep the copy and its build here, for a quicker second run")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="for the first build")
    parser.add_argument("--check", action="store_true", help="only check that the list fits the source")
    options = parser.parse_args()
    mutants = [Mutant(file, *check) for file, checks in CHECKS.items() for check in checks]
    chosen = [mutant for mutant in mutants if any(word in str(mutant) for word in options.words or [""])]
    if not chosen:
        parser.error("no check holds any of those words")
    try:
        for mutant in mutants:
            mutant.apply((ROOT / "tenancy" / mutant.file).read_text())
        if options.check:
            return 0
        with tempfile.TemporaryDirectory() as scratch:
            survivors = count_survivors(chosen, Workshop((options.directory or Path(scratch)).resolve(), options.jobs))
    except Misfit as fault:
        print(fault, file=sys.stderr)
        return 2
    print(f"{len(chosen) - survivors} of {len(chosen)} removals made a test fail")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
