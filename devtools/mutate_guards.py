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
PROGRAMS = ("tenancy_test", "login_test", "rules_test", "proxy_test", "schemas_test", "http_test")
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


def never(condition: str, caught_by: str) -> Guard:
    return Guard(condition, "(!MUTANT && (", "))", caught_by)


def always(condition: str, caught_by: str) -> Guard:
    return Guard(condition, "(MUTANT || (", "))", caught_by)


def skip(statement: str, caught_by: str) -> Guard:
    return Guard(statement, "if (!MUTANT) {", "}", caught_by)


def swap(expression: str, replacement: str, caught_by: str) -> Guard:
    return Guard(expression, f"(MUTANT ? ({replacement}) : (", "))", caught_by)


ANY_TOPIC = "Topic{&principal().home(), name->text(), *name, Rights::all(), topic_operations_of(Rights::all())}"
DESCRIBE = "Operation::describe"
TEAM_PROPERTY = "TeamAdmin.NoSequenceOfCallsReachesBeyondTheHome"
TEAM_PASSWORD = "Sasl/EveryMechanism.ATeamsPasswordOpensOnlyItsUsersFullLoginUntilItChanges/0"
OBSERVERS = "Observers.DescribeEverythingAndDoNoMore"
EVERY_ROUTE = "SchemaIsolation.EveryRouteAnswersAsIfNoOtherTenantWereThere"
BY_TOPIC = "SchemaIsolation.ARightOnATopicOpensItsSchemasAndWhatTheyReferTo"
SECOND_LOOK_UP = "SchemaIsolation.ASecondLookUpShowsNoMoreThanTheFirst"
NO_RULE = "SchemaIsolation.WhatHasNoRuleIsRefused"
EMPTY_PREFIX = "Subjects.AnEmptyOrNestedPrefixReachesNoOtherNamespace"
NAMESAKES = "Placement.ANamesakeOfATopicElsewhereIsNeitherWrittenNorListed"
PRODUCERS_ONLY = "OnFailover.NothingOfGroupsTransactionsOrOffsetsReachesTheBroker"
OWN_IDS = "OwnIds.BoundWhatAClientUsesAndSeesWhateverTheAcls"

# By file, from tenancy/. A quote must occur once in its file, whatever the white space. Where only a part of it
# changes, that part is in «». The last argument is the unit test that is tried first.
# fmt: off
GUARDS: dict[str, list[Guard]] = {
    "login/authenticate.cpp": [
        always("issuer->trust().may_name(client->tenant)", "ClaimRules.AnIssuerNamesOnlyItsTenants"),
        always("digest_of(*password) == credential.token", TEAM_PASSWORD),
    ],
    "login/token_check.cpp": [
        never("!crypto::same_secret(stored_key, password.stored_key)", TEAM_PASSWORD),
    ],
    "login/issuers.cpp": [
        always("trust_.may_name(std::string_view(id).substr(0, id.find('/')))",
               "ClaimRules.AnIssuerNamesOnlyItsTenants"),
        always("trust_.may_name(tenant)", "ClaimRules.AnIssuerNamesOnlyItsTenants"),
        always("is_valid_part(tenant)", "ClaimRules.AnOperatorHasTheRulesTenantAndNeverNoneByAccident"),
        swap("RE2::ANCHOR_BOTH", "RE2::UNANCHORED", "ClaimRules.TheFirstThatMatchesAWholeValueDecides"),
    ],
    "ownership.cpp": [
        never('cluster_name.starts_with("_tenantry")', "Owners.ReservedNamesEscapeEvenAnEmptyPrefixOrStem"),
        never("is_internal_topic(cluster_name)", "Owners.ReservedNamesEscapeEvenAnEmptyPrefixOrStem"),
        never("pin != pins_.end()", "Moves.AnAdoptionMayNotBeDroppedWhileItsNameExists"),
        swap("stem_lengths_.assign(lengths.begin(), lengths.end())",
             "stem_lengths_.assign(lengths.rbegin(), lengths.rend())", "Moves.ALongerPrefixHandsNamesOver"),
        always("owner.space->app_id.empty()", "Owners.WhatLacksAnAppIdFallsToTheNextPrefix"),
    ],
    "policy.cpp": [
        never("subjects.is_kept_from_all(subject)", EMPTY_PREFIX),
        never("of_topic.adopted", EMPTY_PREFIX),
        always("!active_namespaces(grant.spaces).empty()", "Access.ConsumeAnywhereOpensTheHomesGroups"),
        never("owner_of(Kind::topic, cluster_name).space != holder", "Aliases.NoOtherTopicIsListedUnderOne"),
        never("!teams_ || «find_client(login) != nullptr»", TEAM_PASSWORD),
    ],
    "teams.cpp": [
        always("return «is_native» &&", "TeamAcls.AShortNameMeansOnlyAClientOfTheHomesOwnLogin"),
        never("is_guest(principal)", "TeamAcls.ASubjectIsNotTakenForAGuest"),
    ],
    "limit_layers.cpp": [
        always("*asked < given.value.value_or(INT64_MAX)", TEAM_PROPERTY),
        always("next->second.tenant == tenant_", "Restrictions.ASuspensionReachesTheClientsOfItsTarget"),
        never("given.value.value_or(INT64_MAX) <= throttle->value", "Restrictions.ATenantsThrottleOnlyLowers"),
        never("tenant.suspension() != nullptr", "Restrictions.OnlyAGuestLearnsThatANamespaceIsSuspended"),
    ],
    "grant_index.cpp": [
        never("if («grant.topics»)", "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        swap("grant.spaces.name.value_or(std::string(every_namespace))", "std::string(every_namespace)",
             "Names.UnknownInactiveAndForbiddenNamespacesLookAlike"),
        swap("scopes_.find(tenant)", "scopes_.begin()", "LocalNames.TakeOnlyTheNamesThatMatch"),
    ],
    "principal.cpp": [
        never("if («!space.is_open()» || client_->is_observer) return {}; Rights rights = space.everyone;",
              "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        always("if («&space == home_») rights |=", "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        never("if («!space.is_open()» || client_->is_observer) return {}; Rights rights = &space",
              "Listing.GrantedAddsEveryActiveNamespaceWithARight"),
        never("if («!space.is_open()») { Refusal refusal", "Refusals.TheOperatorIsToldThatANamespaceIsInactive"),
        never("if («!topic.operations.any()») return unauthorized",
              "Names.UnknownInactiveAndForbiddenNamespacesLookAlike"),
        never("if («!owned»)", "Owners.ReservedNamesEscapeEvenAnEmptyPrefixOrStem"),
        never("is_hidden(owner, topic.cluster_name)", "AnyPolicy.NoSpellingReachesATopicWithoutARight"),
        swap("check(*topic, «operation»)", DESCRIBE, "TopicAliases.LeadElsewhereAndLeaveATopicAtHomeItsQualifiedName"),
        never("is_observer && «is_hidden(owner, cluster_name)»", "Names.AnAdoptionHidesThePrefixedNameBesideIt"),
        never("«!operations.any()» || !is_valid_topic", "Moves.AnAliasInUseStaysUntilItsRightGoes"),
        never("!topic.operations.has(operation)", "TopicAliases.LeadElsewhereAndLeaveATopicAtHomeItsQualifiedName"),
        never("topic.space->index->written_by_relay.of(topic.cluster_name.text())",
              "Ontologies.OnlyTheRelayWritesItsOutput"),
        never("policy_->clashes_beyond(*topic.space, topic.cluster_name)",
              "Owners.NoTopicIsMadeWhereKafkaWouldReadItAsAnothers"),
        always("policy_->in_listing(*topic.space)", "TopicAliases.LeadElsewhereAndLeaveATopicAtHomeItsQualifiedName"),
        never("is_shared_with_it(topic)", "Sharing.GivesATopicByNameAndNeverInAListing"),
        never("!operations_on(kind, cluster_name).has(operation)", "Access.AlteringAGroupNeedsConsumeAtHome"),
        never("owner.adopted != is_adopted", "AnyPolicy.AnIdStaysInTheHomeAndReadsBackAsWritten"),
        swap("«owner.space != home_» && !client_->is_observer) return std::nullopt", "owner.space == nullptr", OWN_IDS),
        always("is_among_own(kind, local_id_of(owner, cluster_name))", OWN_IDS),
        never("!operations_on(kind, cluster_name).has(Operation::describe)",
              "Access.ConsumeAnywhereOpensTheHomesGroups"),
        never("adopts(*home_, kind, local_name)", "Names.AnAdoptionHidesThePrefixedNameBesideIt"),
        # Aliases, and names that take no new topic.
        never("home_->topic_aliases.end() || «client_->uses_cluster_names»",
              "Aliases.AClientOfClusterNamesFollowsNone"),
        never("aliases.empty() || «client_->uses_cluster_names»", "Aliases.AClientOfClusterNamesFollowsNone"),
        always("find_alias(ClientNameView(topic.local_name)) == nullptr",
               "TopicAliases.LeadElsewhereAndLeaveATopicAtHomeItsQualifiedName"),
        always("find_alias(dotted) == nullptr", "Aliases.NoOtherTopicIsListedUnderOne"),
        never("is_internal_topic(local_name)", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        never("space.topic_aliases.contains(local_name)", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        swap("target = «find_alias(written)»", "nullptr", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        always("«elsewhere == nullptr» ||", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
    ],
    "principal_operations.cpp": [
        never("!policy_->may_share(*space)", "Sharing.EndsWithTheTenantsLeaveToShare"),
        never("!team_ || «!space.is_open()»", "TeamAcls.GiveNothingInAnInactiveHome"),
        always("&space == home_", TEAM_PROPERTY),
        never("if («client_->is_observer») return given - verdict.denied", OBSERVERS),
        never("return «client_->is_observer» ? given - verdict.denied", OBSERVERS),
        always("return «home_->is_open()» && (!own", "Owners.AnInactiveNamespaceKeepsItsNamesAndLetsNobodyIn"),
        always("own->of(local_name)", TEAM_PROPERTY),
        never("if («client_->is_team_user») return {};", "TeamAcls.ATeamsUserHasGroupsOnlyByAcl"),
        always("at_home_.has(Action::consume)", "Access.AlteringAGroupNeedsConsumeAtHome"),
        never("(«owner.space != home_» && !client_->is_observer)", "TeamAcls.ReachOnlyTheHomesNames"),
        swap("held & (describing | Operations{create, idempotent_write})", "held", TEAM_PROPERTY),
    ],
    "principal_subjects.cpp": [
        never("if («owner.space != space»)", EMPTY_PREFIX),
        never("topic_ending_of(cluster_name.text()) != ending", EMPTY_PREFIX),
        always("subject_operations_in(*space).has(operation)", "Subjects.OthersGoWithTheNamespaceAsAWhole"),
        always("&space == home_", "Subjects.AWriterOfOneTopicAtHomeMayRegisterTheOthersThere"),
        always("grant.spaces.matches(*home_)", "Subjects.AWriterOfOneTopicAtHomeMayRegisterTheOthersThere"),
        never("if («client_->is_observer») return subject_denied", "Subjects.AnObserverReadsNone"),
        always("if («!refusal») return std::nullopt", "Subjects.ATopicsGoWithTheTopicInEverySpelling"),
    ],
    "../schemas/call.cpp": [
        skip("«throw Denial(std::move(*refusal), written);» }", EVERY_ROUTE),
        always("reach.find_source({{name, *version}})", EVERY_ROUTE),
        skip("require_readable(target, version > 0 ? std::optional(version) : std::nullopt, name);",
             "SchemaIsolation.AReferenceNeedsARightOnWhatItNames"),
        always("principal.subject_operations_in(principal.home()).has(route->needs)",
               "SchemaIsolation.OnlyAManagerOfTheWholeHomeSetsItsDefaults"),
        never("value != -1", NO_RULE),
        never("reference.size() != 3", NO_RULE),
        swap("find_remote_reference(body)", "std::optional<std::string>()",
             "SchemaIsolation.AJsonSchemaCannotMakeTheRegistryFetchAnything"),
        skip("value = name_of(object, false);", EVERY_ROUTE),
        skip("text = reword(text.get<std::string>());", EVERY_ROUTE),
    ],
    "../http/pooled_client.cpp": [
        always("«connection->received.empty()» && !", "Pooled.BytesAfterAReplyAreNoAnswerToTheNextCall"),
        never("channel.congested()", "Pooled.AConnectionIsNotKeptIfItsReplyCameBeforeTheEndOfItsRequest"),
        always("is_one_word(target)", "Pooled.LogsInByBasicAndKeepsARequestToOneLine"),
    ],
    "../schemas/id_handlers.cpp": [
        never("if («!is_known»)", EVERY_ROUTE),
        always("call.may_read(known->subject)", BY_TOPIC),
        always("known->digest == digest", "SchemaIsolation.AnIdThatWasLookedUpIsLostWithItsSubjectOrItsSchema"),
        always("call.map_reply(schema) == schema", SECOND_LOOK_UP),
        always('schema.value("references", Json()).empty()', SECOND_LOOK_UP),
        never("«!call.reach.find_source(id)») deny_schema(call); std::vector", BY_TOPIC),
        never("«!call.reach.find_source(id)») deny_schema(call); return Json", EVERY_ROUTE),
        never("!call.may_read(holder.subject)", EVERY_ROUTE),
        never("!call.reach.find_readable(call.reach.holders_of(id))",
              "SchemaIsolation.AGuestsReferenceShowsTheOwnerNothing"),
    ],
    "../schemas/list_handlers.cpp": [never("!call.principal.lists_subject(subject)", EVERY_ROUTE)],
    "../schemas/reach.cpp": [
        always("if («may_read_(version.subject)»)", EVERY_ROUTE),
        never("return «!may_read_(subject)»;", "SchemaIsolation.ManyOtherReferrersDoNotHideAReference"),
    ],
    "../schemas/home_settings.cpp": [
        never("policy_->owner_of(Kind::subject, name).space != space_",
              "SchemaSettings.TheDefaultReachesOldAndNewSubjectsOfTheHomeAlone"),
    ],
    "../schemas/answer.cpp": [
        never("code == static_cast<int64_t>(Code::is_referred_to)",
              "SchemaIsolation.AGuestsReferenceShowsTheOwnerNothing"),
        always("return «is_known» &&", "SchemaIsolation.AFailingRegistryIsNeverNotFoundAndItsWordsStayInside"),
    ],
    "principal_comparison.cpp": [
        always("home_acls_of(team_.get()).keeps_all_of(home_acls_of(before.team_.get()))",
               "TeamAcls.OnlyALossClosesConnections"),
        always("keeps_role_of(before)", "OwnIds.NarrowingThemOrLosingAdminClosesConnections"),
        never("!keeps(*before.home_, std::nullopt, before.at_home_)", "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        never("!keeps(*space, std::nullopt, space->everyone)", "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        never("!keeps(*space, grant.topics, grant.rights)", "NewPolicy.DoesNotKeepAllWhenARightGoes"),
        never("now->second != target", "NewPolicy.ClosesConnectionsWhenALocalNameOrAliasMoves"),
        always("index_ == before.index_", "UndeclaredClient.IsComparedAfterAReload"),
    ],
    "rules/context.cpp": [
        always("principal().lists(*topic)", "Listings.AnUnlistedNamespaceWithinAListedOnesPrefixIsLeftOut"),
        swap("topic = «principal().find_topic(*name)»;", ANY_TOPIC,
             "ProducerIds.EachSpellingAndEachGuestIsAProducerOfItsOwn"),
        swap("check(*topic, «operation»)", DESCRIBE, "TableDecides.TheRightThatAWriteNeeds"),
        swap("return «principal().find_topic(*name)»;", ANY_TOPIC, "PlainProduceReplies.KeepOwnIdsAndLoseForeignOnes"),
        swap("std::string(refused_prefix) + to_hex(written.text().substr(0, longest))", "std::string(written.text())",
             "Requests.NoForeignNameOrIdReachesTheBroker"),
        swap("*topic)) : «std::nullopt»;", "std::optional(ClientName(cluster_name.text()))",
             "ErrorText.UnderAnothersEmptyPrefixOnlyKafkasWordsAndOwnNamesPass"),
    ],
    "rules/field_checks.cpp": [
        swap("resolve_topic_id(key, «rule.operation»)", DESCRIBE, "TableDecides.TheRightThatAWriteNeeds"),
        swap("ClientNameView(key), «rule.operation»)", DESCRIBE,
             "Creation.ANameThatKafkaWouldReadAsAnotherNamespacesIsRefused"),
        swap("resolve_id(kind, id, «rule.operation»)", DESCRIBE, "Rights.EachApiNeedsExactlyItsDocumentedRights"),
        swap("check(*topic, «rule.operation»)", DESCRIBE, "Fetch.RecordsOfATopicThatMayOnlyBeWrittenAreNotPassedOn"),
        never("if («context.refusal_of_all_topics»)", "Fetch.NoTenantFetchesAsAReplica"),
        never("rule.to_store", "StorageQuota.RefusesWritesInEveryVersionWhileTheNamespaceOrItsTenantIsFull"),
        always("!limits_groups(home)", "GroupQuota.RefusesEachWayToMakeAGroupAndNoWayToUseOne"),
        never("rule.on_repeat != nullptr", "TwoNames.AFetchIsRefusedTheSecond"),
        never("header.batch_size() != records_size", "Guests.CannotHideABatchBehindAnother"),
        never("if («cluster.hides(*topic.space)»)", NAMESAKES),
        never("context.session.cluster.hides(*topic->space)", NAMESAKES),
        never("if («context.session.cluster.may_fail_over»)", PRODUCERS_ONLY),
        never("«cluster.may_fail_over» && (operation", PRODUCERS_ONLY),
    ],
    "rules/request.cpp": [
        always("!id_decides(value, entry, context_.version())", "Fetch.NoTenantFetchesAsAReplica"),
        never("rule.guard != nullptr", "Creation.OnlyTopicsThatMayBeCreatedAreAutoCreated"),
        never("rule.role == Role::resource", "Settings.ThoseOfTheClusterCannotBeChangedAndFewCanBeRead"),
        always("rule.operation == Operation::describe_configs", "TeamCalls.AnAdminCannotChangeABrokersSettings"),
        never('entry["Name"].text() == dead_letter_setting', "Requests.NoForeignNameOrIdReachesTheBroker"),
        never("!name.client_name.empty()", "Requests.NoForeignNameOrIdReachesTheBroker"),
    ],
    "rules/response.cpp": [
        never("!check_id(entry)", "PlainProduceReplies.KeepOwnIdsAndLoseForeignOnes"),
        always("context_.principal().find_topic(*known).has_value()",
               "Groups.AForeignIdIsNotShownEvenBesideTheClientsOwnName"),
        never("!topic && «rule.closes»", "TableDecides.ThatAForeignTopicInAFetchReplyEndsTheConnection"),
        never("!topic && «principal.find_topic(ClusterNameView(value.text()))»",
              "TeamCalls.AGroupsOffsetsDoNotNameATopicThatMayNotBeDescribed"),
        always("is_resource(entry, Resource::broker)", "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        swap('name.value_or("")', "name.value_or(std::string(value.text()))",
             "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        never('entry["Name"].text() == dead_letter_setting',
              "Replies.OwnNamesAndAddressesPassMappedAndUnknownTagsDoNot"),
        swap("authorized_operations(rule.role, value.number())", "-1",
             "Operations.AreThoseOfTheClientAndNotOfTheServiceAccount"),
        swap("!principal.lists(*topic)) return «false»;", "!topic",
             "Listings.ShowTheHomeAndListedNamespacesInWhichTheClientHasARight"),
        never("!principal.lists(*topic)", "Listings.ShowTheHomeAndListedNamespacesInWhichTheClientHasARight"),
        always("name.has_value()", "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        always("id.has_value()", "Patterns.TransactionalIdsAreMatchedAsTheClientKnowsThem"),
    ],
    "rules/scrub.cpp": [
        never("context_.environment.is_broker_address(text.substr(start, end - start))",
              "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        never("clashes_with_requested(text)", "Creation.TheTopicThatANewOneClashesWithIsNotNamed"),
        never('text.starts_with("_tenantry")', "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        always("is_kafka_word(text)", "ErrorText.UnderAnothersEmptyPrefixOnlyKafkasWordsAndOwnNamesPass"),
        always("«own» && may_be_prose", "ErrorText.UnderAnothersEmptyPrefixOnlyKafkasWordsAndOwnNamesPass"),
    ],
    "rules/records/produce_stream.cpp": [
        never("= «transaction_refusal_» ?", "Requests.NoForeignNameOrIdReachesTheBroker"),
        skip("outcome_.keeps_producer_ids = false;", "ProducerIds.EachSpellingAndEachGuestIsAProducerOfItsOwn"),
    ],
    "rules/records/produce_cache.cpp": [
        always("key_of(*found) == std::pair(kind, written)", "ProducerIds.EachSpellingAndEachGuestIsAProducerOfItsOwn"),
        never("version_ != exchange.dialect.version", "ProduceCache.ANameIsNotTakenForAnId"),
        swap("reader.varint() != 0", "reader.skip_tags(), false", "ProduceCache.AgreesWithTheStream"),
        never("!input.starts_with(no_tags)",
              "ProduceCache.OnePartitionStreamsFromAnyByteAndIsNeverCompletedIfMalformed"),
        never("if («seen[index]»)", "ProduceCache.AgreesWithTheStream"),
        never("header->producer_id() >= 0", "Duplicates.OnlyTheSameBatchIsAcknowledgedAsOne"),
    ],
    "rules/records/produce_reply.cpp": [
        swap("session.topic_ids.name_of(reader.take(uuid_size)) == nullptr", "reader.take(uuid_size).empty()",
             "PlainProduceReplies.KeepOwnIdsAndLoseForeignOnes"),
        skip('reader.fail("a name was not asked for once");', "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        never("«!plain» ||", "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        never("has_append_time(reader, dialect)", "Duplicates.OnlyTheSameBatchIsAcknowledgedAsOne"),
        never("std::ranges::any_of(exchange.batches, lacks_time)", "Duplicates.OnlyTheSameBatchIsAcknowledgedAsOne"),
    ],
    "rules/hooks/producer_ids.cpp": [
        always("return «topic.space == &principal.home()» &&",
               "ProducerIds.EachSpellingAndEachGuestIsAProducerOfItsOwn"),
        always("written == topic.local_name", "ProducerIds.EachSpellingAndEachGuestIsAProducerOfItsOwn"),
        always("producers.is_of(producer_id, home)",
               "ProducerIds.AGuestsTransactionKeepsOnlyTheIdThatItsCoordinatorGave"),
        never("answer->second.producer_id != producer_id",
              "ProducerIds.AGuestsTransactionKeepsOnlyTheIdThatItsCoordinatorGave"),
        always("is_own_producer(context, target.transaction, batch.producer_id())",
               "ProducerIds.AGuestsTransactionKeepsOnlyTheIdThatItsCoordinatorGave"),
        always('is_own_producer(context, *transaction, request["ProducerId"].number())',
               "ProducerIds.OffsetsAreCommittedOnlyUnderTheTransactionsOwn"),
    ],
    "rules/hooks/duplicates.cpp": [
        never("!is_same_batch(sent, *stored)", "Duplicates.OnlyTheSameBatchIsAcknowledgedAsOne"),
        always("if («follows_on(write)»", "Duplicates.OnlyTheSameBatchIsAcknowledgedAsOne"),
        skip("context.exchange.repeated_ids.emplace(again);", "TableDecides.WhatBecomesOfATopicThatAWriteNamesTwice"),
    ],
    "rules/hooks/fetch_sessions.cpp": [
        always("is_consumer(*replica_id)", "Fetch.NoTenantFetchesAsAReplica"),
        skip("return Refusal{ErrorCode::fetch_session_id_not_found};",
             "FetchSessions.OnlyTheConnectionThatOpenedOneMayUseOrCloseIt"),
        never("if («!ours»)", "FetchSessions.OnlyTheConnectionThatOpenedOneMayUseOrCloseIt"),
        always("first == again", "TwoNames.AFetchIsRefusedTheSecond"),
    ],
    "rules/hooks/coordinators.cpp": [
        swap('refuse_cluster_action("share coordinators are for brokers")', "Verdict()",
             "Coordinators.ShareCoordinatorsAreForBrokersAndProducerIdsForProducers"),
        always("context.principal().may_have_producer_id()",
               "Coordinators.ShareCoordinatorsAreForBrokersAndProducerIdsForProducers"),
        never('!subtopology["SourceTopicRegex"].items().empty()', "Requests.NoForeignNameOrIdReachesTheBroker"),
    ],
    "rules/hooks/listings.cpp": [
        skip('topics.append()["Name"].set("_tenantry.none");', "Listings.APagedOneAsksOnlyForWhatMayBeListed"),
        skip('request["AllowAutoTopicCreation"].set(int64_t{0});', "Creation.OnlyTopicsThatMayBeCreatedAreAutoCreated"),
        skip("name.set(context.to_cluster_name(ClientNameView(name.text())).text());",
             "Requests.NoForeignNameOrIdReachesTheBroker"),
        never('!is_public_broker_setting(setting["Name"].text())',
              "Settings.ThoseOfTheClusterCannotBeChangedAndFewCanBeRead"),
    ],
    "rules/hooks/topic_changes.cpp": [
        never("unauthorized && !context.principal().client().is_team_user",
              "Creation.OnlyTopicsThatMayBeCreatedAreAutoCreated"),
        never("context.principal().find_alias(written) != nullptr", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        always("context.session.cluster.holds(*topic.space)",
               "Placement.OnAnyListenerATopicIsMadeOnlyWhereItsNamespaceLives"),
        skip("if (bad_name) return bad_name;", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        never("if («!exists_now(context, topic)»)", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
        never("bad_name && «!exists_now(context, topic)»", "NewTopics.NoRequestMakesOneUnderAMisleadingName"),
    ],
    "rules/hooks/failover.cpp": [
        never("batch.producer_id() < first_own_producer_id", "OnFailover.AClustersOwnProducerIdsReachNeitherSide"),
        skip("context.session.sequences->doubt(partition);",
             "OnFailover.NothingPassesABatchThatTheBrokerWouldTakeAtAnySequence"),
    ],
    "rules/hooks/patterns.cpp": [
        skip("pattern.set(encode_subscription(member.pattern, named));",
             "Patterns.ASubscriptionGoesAsTheListedNamesThatItMatches"),
        never("!pattern.text().empty()", "Replies.NoForeignNameIdOrAddressReachesTheClient"),
        skip("«pattern.set_null();» return refusal;", "Patterns.TransactionalIdsAreMatchedAsTheClientKnowsThem"),
    ],
    "rules/hooks/team_admin.cpp": [
        never("if («!principal.is_admin()») return refuse_api(context, request); const std::string home",
              "TeamCalls.AreRefusedUnlessTheClientIsAnAdmin"),
        never("if («!principal.is_admin()») return refuse_api(context, request); size_t entries",
              "TeamCalls.AreRefusedUnlessTheClientIsAnAdmin"),
    ],
    "rules/team/acl_calls.cpp": [
        never("!change.policy.may_share(change.home)", TEAM_PROPERTY),
        never("acl.resource != ResourceType::topic", TEAM_PROPERTY),
    ],
    "rules/team/user_calls.cpp": [
        never("change_.policy.find_client(login) != nullptr", TEAM_PROPERTY),
        never("reads_as_another_homes(change_, login)", TEAM_PROPERTY),
    ],
    # Each row is tested field by field, so a few stand for the rest. Those for records show that the streams obey it.
    "rules/table.cpp": [
        swap('to_store(topic("Name", «Op::write»)', DESCRIBE, "TableDecides.TheRightThatAWriteNeeds"),
        swap('bare(topic_id("TopicId", «Op::write»)', DESCRIBE, "TableDecides.TheRightThatAWriteNeeds"),
        swap("«refuse_write_by_second_name»)", "nullptr", "TableDecides.WhatBecomesOfATopicThatAWriteNamesTwice"),
        swap("«refuse_write_by_repeated_id»)", "nullptr", "TableDecides.WhatBecomesOfATopicThatAWriteNamesTwice"),
        swap('or_none(transaction("TransactionalId", Op::write))', 'transaction("TransactionalId", Op::write)',
             "TableDecides.WhetherAnEmptyTransactionalIdIsNone"),
        swap("batches(separate_producers)", 'is(Role::records, "Records")', "Guests.CannotHideABatchBehindAnother"),
        swap('or_close(topic("Topic", «Op::read»))', DESCRIBE, "TableDecides.TheRightThatAFetchedTopicNeeds"),
        swap('topic_id("TopicId", «Op::read»)), is(Role::records', DESCRIBE,
             "Fetch.RecordsOfATopicThatMayOnlyBeWrittenAreNotPassedOn"),
        swap('topic_id("TopicId", «Op::read»)), error_text', DESCRIBE, "TableDecides.TheRightThatAFetchedTopicNeeds"),
        swap('{topic("Name", «Op::read»)}, .response = {topic("Name"), error_text()}', DESCRIBE,
             "Rights.EachApiNeedsExactlyItsDocumentedRights"),
        swap('{topic("Name", «Op::remove»)}', DESCRIBE, "Rights.EachApiNeedsExactlyItsDocumentedRights"),
        swap('topic_id("ForgottenTopicsData.TopicId", «Op::read»)), plain("MemberId")', DESCRIBE,
             "Rights.EachApiNeedsExactlyItsDocumentedRights"),
        swap('topic("Topics.Name", «Op::create_topic»,', "Op::create",
             "Creation.ANameThatKafkaWouldReadAsAnotherNamespacesIsRefused"),
        swap('group("GroupsNames", «Op::remove»)', DESCRIBE, "Rights.EachApiNeedsExactlyItsDocumentedRights"),
        swap('Op::write)), «group("GroupId", Op::read)»}', 'plain("GroupId")',
             "RuleTable.NoFieldThatSeemsToHoldANameOrAddressIsPlain"),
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
        library = re.match(r"CMakeFiles/(tenancy|login|rules|schemas|http)\.dir/", output)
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
    listed = [((ROOT / "tenancy" / file).resolve(), guard) for file, guards in GUARDS.items() for guard in guards]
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
