# Writes OUTPUT, a source file that defines all_assets() with the contents of the files in INPUTS.
set(entries "")
foreach(input IN LISTS INPUTS)
  get_filename_component(name ${input} NAME)
  file(READ ${input} content)
  string(APPEND entries "    {\"${name}\", R\"tenantry_asset(${content})tenantry_asset\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"control/api/assets.h\"

std::span<const tenantry::Asset> tenantry::all_assets() {
  using namespace std::string_view_literals;
  static constexpr Asset assets[] = {
${entries}  };
  return assets;
}
")
