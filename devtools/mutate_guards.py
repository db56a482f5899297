"""Turns off each check that keeps tenants apart in turn, and expects a unit test to fail.

All of them are compiled into one copy of the unit tests, and a variable chooses the one that is off. The rest of that
copy comes from an existing build. Exits with 1 if no test misses one, and with 2 if the list does not fit the source.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("tenancy_test", "rules_test", "proxy_test")
SWITCH = """
#include <cstdlib>
inline bool is_mutant(int number) {
  static const int chosen = std::atoi(std::getenv("TENANTRY_MUTANT"));
  return number == chosen;
}
"""
NO_MUTANT = -1


@dataclass(frozen=True)
class Guard:
    quote: str
    before: str  # the C++ that goes around the quote; MUTANT is true in the run without this guard
    after: str
    caught_by: str


def never(condition: str, caught_by: str = "") -> Guard:
    return Guard(condition, "(!MUTANT && (", "))", caught_by)


def always(condition: str, caught_by: str = "") -> Guard:
    return Guard(condition, "(MUTANT || (", "))", caught_by)


def skip(statement: str, caught_by: str = "") -> Guard:
    return Guard(statement, "if (!MUTANT) {", "}", caught_by)


def swap(expression: str, replacement: str, caught_by: str = "") -> Guard:
    return Guard(expression, f"(MUTANT ? ({replacement}) : (", "))", caught_by)


ANY_TOPIC = "Topic{&principal().home(), name->text(), *name, Rights::all()}"
DESCRIBE = "Operation::describe"

# By file under tenancy/. A quote must occur once in its file, whatever the white space. Where only a part of it
# changes, that part is in «». The last argument is the unit test that is tried first.
# fmt: off
GUARDS: dict[str, list[Guard]] = {
    "ownership.cpp": [
        never('cluster_name.starts_with("_tenantry")'),
        never("is_internal_topic(cluster_name)"),
        never("pin != pins_.end()"),
        swap("stem_lengths_.assign(lengths.begin(), lengths.end())",
             "stem_lengths_.assign(lengths.rbegin(), lengths.rend())"),
        always("owner.space->app_id.empty()"),
    ],
    "policy.cpp": [
        always("!active_namespaces(grant.spaces).empty()"),
        never("owner_of(Kind::topic, cluster_name).space != holder"),
    ],
    "grant_index.cpp": [
        never("if («grant.topics»)"),
        swap("grant.spaces.name.value_or(std::string(every_namespace))", "std::string(every_namespace)"),
        swap("scopes_.find(tenant)", "scopes_.begin()"),
    ],
    "principal.cpp": [
        never("if («!space.active») return {}; Rights rights = space.everyone;"),
        always("if («&space == home_») rights |="),
        never("if («!space.active») return {}; Rights rights = &space"),
        never("if («!space.active») return unauthorized"),
        never("!topic.rights.any()"),
        never("if («!owned»)"),
        never("is_hidden(owner, topic.cluster_name)"),
        swap("check(*topic, «operation»)", DESCRIBE),
        never("rights.any() && «is_hidden(owner, cluster_name)»"),
        never("«!rights.any()» || !is_valid_topic"),
        never("!topic.rights.has(action)"),
        never("topic.space->index->written_by_relay.of(topic.cluster_name.text())"),
        never("policy_->clashes_beyond(*topic.space, topic.cluster_name)"),
        always("policy_->in_listing(*topic.space)"),
        never("!home_->active"),
        never("at_home = «operation == Operation::manage»"),
        swap("refusal = «check_ids(kind, operation)»", "std::nullopt"),
        never("if («owner.space != home_») {"),
        never("owner.adopted != is_adopted"),
        swap("«owner.space != home_» || check_ids", "owner.space == nullptr"),
        never("check_ids(kind, Operation::describe)"),
        never("adopts(*home_, kind, local_name)"),
        # Aliases, and names that take no new topic.
        never("home_->topic_aliases.end() || «client_->uses_cluster_names»"),
        never("aliases.empty() || «client_->uses_cluster_names»"),
        always("find_alias(ClientNameView(topic.local_name)) == nullptr"),
        always("find_alias(dotted) == nullptr"),
        never("is_internal_topic(local_name)"),
        never("space.topic_aliases.contains(local_name)"),
        swap("target = «find_alias(written)»", "nullptr"),
        always("«elsewhere == nullptr» ||"),
    ],
    "principal_comparison.cpp": [
        never("!keeps(*before.home_, std::nullopt, before.at_home_)"),
        never("!keeps(*space, std::nullopt, space->everyone)"),
        never("!keeps(*space, grant.topics, grant.rights)"),
        never("now->second != target"),
        always("index_ == before.index_"),
    ],
    "rules/context.cpp": [
        always("principal().lists(*topic)"),
        swap("topic = «principal().find_topic(*name)»;", ANY_TOPIC),
        swap("check(*topic, «operation»)", DESCRIBE),
        swap("return «principal().find_topic(*name)»;", ANY_TOPIC),
        swap("std::string(refused_prefix) + to_hex(written.text().substr(0, longest))", "std::string(written.text())"),
        swap("*topic)) : «std::nullopt»;", "std::optional(ClientName(cluster_name.text()))"),
    ],
    "rules/field_checks.cpp": [
        swap("resolve_topic_id(key, «rule.operation»)", DESCRIBE),
        swap("ClientNameView(key), «rule.operation»)", DESCRIBE),
        swap("resolve_id(kind, id, «rule.operation»)", DESCRIBE),
        swap("check(*topic, «rule.operation»)", DESCRIBE),
        never("if («context.refusal_of_all_topics»)"),
        never("rule.on_repeat != nullptr"),
        never("header.batch_size() != records_size"),
    ],
    "rules/request.cpp": [
        always("!id_decides(value, entry, context_.version())"),
        never("rule.guard != nullptr"),
        never("rule.role == Role::resource"),
        always("rule.operation == Operation::describe"),
        never('entry["Name"].text() == dead_letter_setting'),
        never("!name.client_name.empty()"),
    ],
    "rules/response.cpp": [
        never("!check_id(entry)"),
        always("context_.principal().find_topic(*known).has_value()"),
        never("!topic && «rule.closes»"),
        always("is_resource(entry, Resource::broker)"),
        swap('name.value_or("")', "name.value_or(std::string(value.text()))"),
        never('entry["Name"].text() == dead_letter_setting'),
        swap("allowed_operations(context_.principal(), rule.role, topic_rights_)", "-1"),
        swap("!principal.lists(*topic)) return «false»;", "!topic"),
        never("!principal.lists(*topic)"),
        always("name.has_value()"),
        always("id.has_value()"),
    ],
    "rules/scrub.cpp": [
        never("context_.environment.is_broker_address(text.substr(start, end - start))"),
        never("clashes_with_requested(text)"),
        never('text.starts_with("_tenantry")'),
        always("is_kafka_word(text)"),
        always("«own» && may_be_prose"),
    ],
    "rules/records/produce_stream.cpp": [
        never("= «transaction_refusal_» ?"),
        skip("outcome_.keeps_producer_ids = false;"),
    ],
    "rules/records/produce_cache.cpp": [
        always("key_of(*found) == std::pair(kind, written)"),
        never("version_ != exchange.dialect.version"),
        swap("reader.varint() != 0", "reader.skip_tags(), false"),
        never("!input.starts_with(no_tags)"),
        never("if («seen[index]»)"),
        never("header->producer_id() >= 0"),
    ],
    "rules/records/produce_reply.cpp": [
        swap("session.topic_ids.name_of(reader.take(uuid_size)) == nullptr", "reader.take(uuid_size).empty()"),
        skip('reader.fail("a name was not asked for once");'),
        never("«!plain» ||"),
        never("has_append_time(reader, dialect)"),
        never("std::ranges::any_of(exchange.batches, lacks_time)"),
    ],
    "rules/hooks/producer_ids.cpp": [
        always("return «topic.space == &principal.home()» &&"),
        always("written == topic.local_name"),
        always("producers.is_of(producer_id, home)"),
        never("answer->second.producer_id != producer_id"),
        always("is_own_producer(context, target.transaction, batch.producer_id())"),
        always('is_own_producer(context, *transaction, request["ProducerId"].number())'),
    ],
    "rules/hooks/duplicates.cpp": [
        never("!is_same_batch(sent, *stored)"),
        always("if («follows_on(write)»"),
        skip("context.exchange.repeated_ids.emplace(again);"),
    ],
    "rules/hooks/fetch_sessions.cpp": [
        always("is_consumer(*replica_id)"),
        skip("return Refusal{ErrorCode::fetch_session_id_not_found};"),
        never("if («!ours»)"),
        always("first == again"),
    ],
    "rules/hooks/coordinators.cpp": [
        swap('refuse_cluster_action("share coordinators are for brokers")', "Verdict()"),
        always("context.principal().rights_anywhere().has(Action::produce)"),
        never('!subtopology["SourceTopicRegex"].items().empty()'),
    ],
    "rules/hooks/listings.cpp": [
        skip('topics.append()["Name"].set("_tenantry.none");'),
        skip('request["AllowAutoTopicCreation"].set(int64_t{0});'),
        skip("name.set(context.to_cluster_name(ClientNameView(name.text())).text());"),
        never('!is_public_broker_setting(setting["Name"].text())'),
    ],
    "rules/hooks/topic_changes.cpp": [
        never("context.principal().check(topic, Operation::create)"),
        never("context.principal().find_alias(written) != nullptr"),
        skip("if (bad_name) return bad_name;"),
        never("if («!exists_now(context, topic)»)"),
        never("bad_name && «!exists_now(context, topic)»"),
    ],
    "rules/hooks/patterns.cpp": [
        always("principal.lists(*topic)"),
        skip("pattern.set(encode_subscription(member.pattern, named));"),
        never("!pattern.text().empty()"),
        skip("«pattern.set_null();» return refusal;"),
    ],
    # Each row is tested field by field, so a few stand for the rest. Those for records show that the streams obey it.
    "rules/table.cpp": [
        swap('once(topic("Name", «produce»)', "describe"),
        swap('bare(topic_id("TopicId", «produce»)', "describe"),
        swap("«refuse_write_by_second_name»)", "nullptr"),
        swap("«refuse_write_by_repeated_id»)", "nullptr"),
        swap("or_none(transaction())", "transaction()"),
        swap("batches(separate_producers)", 'is(Role::records, "Records")'),
        swap('or_close(topic("Topic", «consume»))', "describe"),
        swap('topic_id("TopicId", «consume»)), is(Role::records', "describe"),
        swap('topic_id("TopicId", «consume»)), error_text', "describe"),
        swap('{topic("Name", «consume»)}, .response = {topic("Name"), error_text()}', "describe"),
        swap('{topic("Name", «manage»)}', "describe"),
        swap('topic_id("ForgottenTopicsData.TopicId", «consume»)), plain("MemberId")', "describe"),
        swap('topic("Topics.Name", «create»,', "manage"),
        swap('group("GroupsNames", «manage»)', "describe"),
        swap("{required(transaction()), «group()»}", 'plain("GroupId")'),
    ],
}
# fmt: on


class Misfit(Exception):
    """The run cannot say anything about the tests."""


@dataclass(frozen=True)
class Mutant:
    number: int
    file: Path
    guard: Guard

    def __str__(self) -> str:
        return f"{self.file.relative_to(ROOT)}: `{self.guard.quote}`"

    def span_in(self, source: str) -> tuple[int, int]:
        quote = self.guard.quote if "«" in self.guard.quote else f"«{self.guard.quote}»"
        words = [{"«": "(", "»": ")"}.get(word) or re.escape(word) for word in re.findall(r"\w+|\S", quote)]
        found = list(re.finditer(r"\s*".join(words), source))
        if len(found) != 1:
            raise Misfit(f"{self} occurs {len(found)} times")
        return found[0].span(1)


def with_mutants(file: Path, mutants: list[Mutant]) -> str:
    source = file.read_text()
    insertions = []
    for mutant in mutants:
        if mutant.file == file:
            start, end = mutant.span_in(source)
            insertions.append((start, mutant.guard.before.replace("MUTANT", f"is_mutant({mutant.number})")))
            insertions.append((end, mutant.guard.after))
    for position, text in sorted(insertions, reverse=True):
        source = f"{source[:position]} {text} {source[position:]}"
    return source


def run(command: list[str], directory: Path) -> str:
    result = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        raise Misfit(f"{command[0]} failed:\n{result.stdout[-4000:]}")
    return result.stdout


def with_option(command: list[str], option: str, value: Path) -> list[str]:
    at = command.index(option) + 1
    return [*command[:at], str(value), *command[at + 1 :]]


class MutatedTests:
    """The unit tests with every mutant in them. Mutated objects are linked ahead of the libraries that they replace."""

    def __init__(self, build: Path, scratch: Path, mutants: list[Mutant], pool: ThreadPoolExecutor) -> None:
        self.build, self.scratch, self.mutants = build, scratch, mutants
        run(["ninja", *PROGRAMS], build)
        units = json.loads((build / "compile_commands.json").read_text())
        objects = [built for built in pool.map(self._compile, units) if built is not None]
        if missing := {mutant.file for mutant in mutants} - {file for _, _, files in objects for file in files}:
            raise Misfit(f"{build} does not compile {min(missing)}")
        list(pool.map(lambda program: self._link(program, objects), PROGRAMS))

    def _compile(self, unit: dict[str, str]) -> tuple[str, Path, list[Path]] | None:
        """The library, the object and its sources, if one of those has a mutant. A unit is a file or a group."""
        command = shlex.split(unit["command"])
        output = command[command.index("-o") + 1]
        library = re.match(r"CMakeFiles/(tenancy|rules)\.dir/", output)
        if library is None:
            return None
        grouped = re.findall(r'#include "(.*\.cpp)"', Path(unit["file"]).read_text())
        files = [Path(file).resolve() for file in grouped or [unit["file"]]]
        if not any(mutant.file in files for mutant in self.mutants):
            return None
        source = self.scratch / (output.replace("/", "-") + ".cpp")
        source.write_text(SWITCH + "".join(f'#line 1 "{file}"\n{with_mutants(file, self.mutants)}' for file in files))
        built = source.with_suffix(".o")
        run([*with_option(with_option(command, "-o", built), "-c", source), "-O0", "-g0", "-w"], self.build)
        return library[1], built, files

    def _link(self, program: str, objects: list[tuple[str, Path, list[Path]]]) -> None:
        steps = run(["ninja", "-t", "commands", "-s", f"tests/{program}"], self.build).split("&&")
        linker, *arguments = next(words for words in map(shlex.split, steps) if "-o" in words)
        ahead = [str(built) for library, built, _ in objects if f"lib{library}.a" in arguments]
        run([linker, *ahead, *with_option(arguments, "-o", self.scratch / program)], self.build)

    def first_failure(self, number: int, tests: str) -> str | None:
        environment = {**os.environ, "TENANTRY_MUTANT": str(number), "RC_PARAMS": "seed=1"}
        for program in PROGRAMS:
            command = [str(self.scratch / program), "--gtest_fail_fast", f"--gtest_filter={tests}"]
            result = subprocess.run(command, env=environment, capture_output=True, timeout=600)
            if result.returncode != 0:
                # After a failure the other tests are announced too, and skipped.
                output = result.stdout.decode(errors="replace").partition("[  FAILED  ]")[0]
                started: list[str] = re.findall(r"\[ RUN      \] (\S+)", output)
                if not started:
                    raise Misfit(f"{program} does not start: {result.stderr.decode(errors='replace')}")
                return started[-1]
        return None

    def catch(self, mutant: Mutant) -> str | None:
        """A test that passes with the guard and fails without it."""
        hint = mutant.guard.caught_by
        failure = (hint and self.first_failure(mutant.number, hint)) or self.first_failure(mutant.number, "*")
        if failure and self.first_failure(NO_MUTANT, failure):
            raise Misfit(f"{failure} fails with every guard in place")
        return failure


def count_survivors(mutants: list[Mutant], build: Path) -> int:
    survivors = 0
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        tests = MutatedTests(build, Path(scratch), mutants, pool)
        for mutant, failure in zip(mutants, pool.map(tests.catch, mutants), strict=True):
            if failure is None:
                survivors += 1
                print(f"SURVIVED: {mutant}", flush=True)
            elif failure != mutant.guard.caught_by:
                print(f"caught by {failure}, which the list should name: {mutant}", flush=True)
    return survivors


def all_mutants() -> list[Mutant]:
    listed = [(ROOT / "tenancy" / file, guard) for file, guards in GUARDS.items() for guard in guards]
    return [Mutant(number, file, guard) for number, (file, guard) in enumerate(listed)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="turn off only the checks whose file or quote holds one of these")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a build with the unit tests")
    parser.add_argument("--check", action="store_true", help="only check that the list fits the source")
    options = parser.parse_args()
    chosen = [mutant for mutant in all_mutants() if any(word in str(mutant) for word in options.words or [""])]
    if not chosen:
        parser.error("no check holds any of those words")
    try:
        for mutant in chosen:
            mutant.span_in(mutant.file.read_text())
        if options.check:
            return 0
        survivors = count_survivors(chosen, options.build.resolve())
    except Misfit as fault:
        print(fault, file=sys.stderr)
        return 2
    print(f"without {len(chosen) - survivors} of {len(chosen)} guards, a test fails")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
