// What answers each route. The table has checked the subject and mapped the body, and maps the fields of the
// reply. A handler that returns text answers with just that.
#pragma once

#include "schemas/call.h"

namespace tenantry::schemas {

// id_handlers.cpp
Json get_by_id(Call& call);
Json get_text_by_id(Call& call);
Json list_holders(Call& call);
Json list_holding_subjects(Call& call);
Json get_by_guid(Call& call);
Json list_ids_of_guid(Call& call);
Json list_referrers(Call& call);

// list_handlers.cpp
Json answer_root(Call& call);
Json list_contexts(Call& call);
Json list_nothing(Call& call);
Json list_types(Call& call);
Json list_subjects(Call& call);
Json list_schemas(Call& call);
Json list_versions(Call& call);

// subject_handlers.cpp
Json forward(Call& call);
Json get_text_by_version(Call& call);
Json get_by_metadata(Call& call);
Json register_schema(Call& call);
Json check_compatibility(Call& call);
Json delete_subject(Call& call);
Json delete_version(Call& call);

// setting_handlers.cpp
/// Throws unless the subject's mode lets it be changed.
void require_writable(Call& call);
Json get_home_level(Call& call);
Json set_home_level(Call& call);
Json reset_home_level(Call& call);
Json get_config(Call& call);
Json set_config(Call& call);
Json reset_config(Call& call);
Json get_home_mode(Call& call);
Json get_subject_mode(Call& call);
Json set_mode(Call& call);
Json reset_mode(Call& call);

}  // namespace tenantry::schemas
