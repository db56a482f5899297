// The pieces from which commands show the admin API's replies.
#pragma once

#include <string>
#include <vector>

#include "cli/api.h"
#include "cli/terminal.h"

namespace tenantry {

/// Keys, or JSON pointers less their first slash.
using Columns = std::vector<std::string>;

/// In ASCII alone, so that JSON is as safe on a terminal as a table.
void print_json(const Json& json);
std::string cell_of(const Json& value);
/// One row, or one for each limit, restriction or source of rights.
std::vector<Row> rows_of(const std::string& key, const Json& value);
void print_object(const Json& object);
void print_items(const Json& items, const Columns& keys, std::string_view indent = {});
/// On standard error.
void print_error(std::string_view message);
/// For a reply with an entry for each cluster. It is a failure if one has an error.
Exit report_silent_clusters(const Json& reply);

/// Sends the command's request. With --json it prints the reply, and otherwise has `print` do so.
Json show(const Arguments& arguments, void (*print)(const Json&));

}  // namespace tenantry
