// Rewrites the names in a broker's free text.
#include <algorithm>
#include <set>

#include "tenancy/name_syntax.h"
#include "tenancy/rules/error_words.h"
#include "tenancy/rules/mapping.h"

namespace tenantry {

struct ScrubIndex {
  explicit ScrubIndex(const Exchange& exchange) {
    // Ids may hold any character, so they are looked for whole. A request with more has no text that quotes
    // them all.
    constexpr size_t max_odd_ids = 64;
    for (const RequestedName& asked : exchange.names) {
      if (odd_ids.size() < max_odd_ids && !std::ranges::all_of(asked.cluster_name.text(), is_topic_letter))
        odd_ids.push_back(&asked);
      if (exchange.dialect.key() == Api::create_topics)
        new_topics.insert(fold_dots(asked.cluster_name.text()));
    }
  }

  std::vector<const RequestedName*> odd_ids;
  std::set<std::string> new_topics;  // with their dots folded
};

namespace {

constexpr std::string_view withheld = "<withheld>";

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

size_t end_of_word(std::string_view text, size_t start) {
  return static_cast<size_t>(std::find_if_not(text.begin() + start, text.end(), is_topic_letter) -
                             text.begin());
}

class Scrubber {
 public:
  explicit Scrubber(Context& context)
      : context_(context), principal_(context.principal()), odd_ids_(context.scrub_index->odd_ids) {}

  std::string run(std::string_view text) {
    std::string result;
    for (size_t at = 0; at < text.size();) {
      const auto odd = std::ranges::find_if(odd_ids_, [&](const RequestedName* id) {
        return text.substr(at).starts_with(id->cluster_name.text());
      });
      const size_t end = end_of_word(text, at);
      if (odd != odd_ids_.end()) {
        result += (*odd)->client_name.text();
        at += (*odd)->cluster_name.size();
      } else if (end == at) {
        result += text[at++];
      } else if (const size_t address_end = end_of_address(text, at, end); address_end != 0) {
        result += withheld;
        at = address_end;
      } else {
        result += word(text.substr(at, end - at));
        at = end;
      }
    }
    return result;
  }

 private:
  /// Zero unless the word is the host of a broker's `host:port`.
  size_t end_of_address(std::string_view text, size_t start, size_t word_end) {
    if (!text.substr(word_end).starts_with(':')) return 0;
    size_t end = word_end + 1;
    while (end < text.size() && is_digit(text[end])) ++end;
    return context_.environment.is_broker_address(text.substr(start, end - start)) ? end : 0;
  }

  /// A word may end in a full stop or in `-partition`, and both are letters of a topic's name too.
  std::string word(std::string_view text) {
    const std::string_view unstopped = text.substr(0, text.find_last_not_of('.') + 1);
    const size_t dash = unstopped.find_last_not_of("0123456789");
    const std::string_view unnumbered =
        dash != std::string_view::npos && unstopped[dash] == '-' ? unstopped.substr(0, dash) : unstopped;
    for (const std::string_view name : {text, unstopped, unnumbered}) {
      for (const Kind kind : kafka_kinds) {
        const std::span<RequestedName> spellings = context_.exchange.find_names(kind, ClusterNameView(name));
        if (!name.empty() && !spellings.empty())
          return spellings.front().client_name.text() + std::string(text.substr(name.size()));
      }
    }
    for (const std::string_view name : {unstopped, unnumbered}) {
      if (const std::optional<std::string> shown = unrequested(ClusterNameView(name)))
        return *shown + std::string(text.substr(name.size()));
    }
    return std::string(text);
  }

  /// What to show for a name that the request did not hold; nothing if it seems to be no name.
  std::optional<std::string> unrequested(ClusterNameView name) {
    const std::string_view text = name.text();
    if (text.empty()) return std::nullopt;
    const bool is_surely_name = clashes_with_requested(text) || text.starts_with("_tenantry");
    if (is_surely_name) return shown_as(context_.to_client_name(name));
    // Any word of a sentence falls under an empty prefix, and may under a short one. Only Kafka's own are
    // sure to tell nothing.
    if (is_kafka_word(text) || is_internal_topic(text)) return std::nullopt;
    const Policy& policy = principal_.policy();
    for (const Kind kind : kafka_kinds) {
      const Owner owner = policy.owner_of(kind, name);
      if (owner.space == nullptr) continue;
      const std::optional<ClientName> own =
          kind == Kind::topic ? context_.to_client_name(name) : principal_.find_id(kind, name);
      const bool may_be_prose = (!owner.adopted && owner.space->prefix.empty()) ||
                                text.find_first_of("._-0123456789") == std::string_view::npos;
      return own && may_be_prose ? std::nullopt : std::optional(shown_as(own));
    }
    return std::nullopt;
  }

  static std::string shown_as(const std::optional<ClientName>& name) {
    return name ? name->text() : std::string(withheld);
  }

  /// Kafka names the topic that a new one clashes with, whoever owns it.
  bool clashes_with_requested(std::string_view name) const {
    return name.find_first_of("._") != std::string_view::npos &&
           context_.scrub_index->new_topics.contains(fold_dots(name));
  }

  Context& context_;
  const Principal& principal_;
  const std::vector<const RequestedName*>& odd_ids_;
};

}  // namespace

std::string scrub(Context& context, std::string_view text) {
  if (text.empty()) return {};
  if (!context.scrub_index) context.scrub_index = std::make_shared<ScrubIndex>(context.exchange);
  return Scrubber(context).run(text);
}

}  // namespace tenantry
