// Binds the syntax tree of scripts, and the compiler.
#include "onnxc/script.h"

#include "api/model_access.h"
#include "author/script/compile.h"
#include "author/script/writer.h"
#include "bindings/script_values.h"
#include "format/metadata.h"
#include "ops/schema.h"

namespace onnxc::bindings {
namespace {

namespace syntax = core::script;

using ScriptPlace = std::pair<int, int>;
using ScriptTypes = std::vector<std::optional<ScriptType>>;

struct ScriptExpression {
  syntax::ExpressionPtr expression;
};
struct ScriptDefinition {
  syntax::DefinitionPtr definition;
};
struct ScriptSource {
  std::shared_ptr<const syntax::Source> source;
};

core::SourcePosition script_position(ScriptPlace place) { return {place.first, place.second}; }

std::optional<core::Type> script_type_of(const std::optional<ScriptType>& held) {
  return held ? std::optional(held->type) : std::nullopt;
}

std::vector<std::optional<core::Type>> script_types_of(const ScriptTypes& held) {
  std::vector<std::optional<core::Type>> types;
  for (const std::optional<ScriptType>& each : held) types.push_back(script_type_of(each));
  return types;
}

syntax::Expressions script_expressions(const std::vector<ScriptExpression>& held) {
  syntax::Expressions expressions;
  for (const ScriptExpression& each : held) expressions.push_back(each.expression);
  return expressions;
}

void init_script_expression(ScriptExpression* self, int kind, ScriptPlace place, std::string text,
                            const std::vector<ScriptExpression>& parts, nb::handle constant, std::string domain,
                            int version, const ScriptDefinition* callee, bool is_unchecked, int site) {
  new (self) ScriptExpression{std::make_shared<const syntax::Expression>(
      syntax::Expression{static_cast<syntax::Expression::Kind>(kind), script_position(place), std::move(text),
                         script_expressions(parts), script_operand(constant), std::move(domain), version,
                         callee ? callee->definition : nullptr, is_unchecked, site})};
}

void init_script_statement(syntax::Statement* self, int kind, ScriptPlace place,
                           const std::vector<ScriptExpression>& targets, const std::vector<ScriptExpression>& values,
                           syntax::Block body, syntax::Block orelse, const std::optional<ScriptType>& annotation,
                           const ScriptDefinition* nested) {
  new (self) syntax::Statement{static_cast<syntax::Statement::Kind>(kind),
                               script_position(place),
                               script_expressions(targets),
                               script_expressions(values),
                               std::move(body),
                               std::move(orelse),
                               script_type_of(annotation),
                               nested ? nested->definition : nullptr};
}

// `fallback` holds the default, if there is one.
void init_script_parameter(syntax::Parameter* self, std::string name, ScriptPlace place,
                           const std::optional<ScriptType>& type, int attribute, bool is_boolean,
                           const nb::list& fallback) {
  syntax::Parameter parameter{std::move(name), script_position(place), script_type_of(type),
                              static_cast<core::AttrKind>(attribute), is_boolean};
  for (const nb::handle given : fallback)
    parameter.fallback =
        parameter.is_attribute() ? syntax::attribute_argument(parameter, script_operand(given)) : script_operand(given);
  new (self) syntax::Parameter(std::move(parameter));
}

void init_script_definition(ScriptDefinition* self, std::string name, std::string doc, std::string domain,
                            int domain_version, int opset, const ScriptSource& source, ScriptPlace place,
                            std::vector<syntax::Parameter> parameters, const ScriptTypes& results, syntax::Block body) {
  new (self) ScriptDefinition{
      syntax::define({std::move(name), std::move(doc), std::move(domain), domain_version, opset, source.source,
                      script_position(place), std::move(parameters), script_types_of(results), std::move(body)})};
}

void set_script_fields(core::Model& model, const nb::dict& options) {
  using enum core::ModelField;
  const std::pair<const char*, core::ModelField> texts[] = {{"producer_name", producer_name},
                                                            {"producer_version", producer_version},
                                                            {"domain", domain},
                                                            {"doc_string", doc_string}};
  for (const auto& [name, field] : texts) core::set_model_field(model, field, nb::cast<std::string>(options[name]));
  core::set_model_version(model, nb::cast<int64_t>(options["model_version"]));
  core::set_metadata_props(model.extras, core::Holder::model, nb::cast<core::Properties>(options["metadata_props"]));
  if (std::string name = nb::cast<std::string>(options["graph_name"]); !name.empty())
    model.graph().name = std::move(name);
}

Model compile_script_model(const ScriptDefinition& held, const nb::dict& given) {
  syntax::ModelOptions options{script_type_of(nb::cast<std::optional<ScriptType>>(given["io_types"])),
                               script_types_of(nb::cast<ScriptTypes>(given["input_types"])),
                               script_types_of(nb::cast<ScriptTypes>(given["output_types"])),
                               nb::cast<std::vector<std::string>>(given["input_names"]),
                               nb::cast<std::vector<std::string>>(given["output_names"])};
  for (const auto [name, type] : nb::dict(given["value_infos"]))
    options.local_types[nb::cast<std::string>(name)] = nb::cast<ScriptType>(type).type;
  for (const auto [name, tensor] : nb::dict(given["input_defaults"]))
    options.input_defaults[nb::cast<std::string>(name)] = script_operand(tensor).tensor;
  options.opset = nb::cast<int>(given["opset_version"]);
  options.ir_version = nb::cast<int>(given["ir_version"]);
  std::shared_ptr<core::Model> model = syntax::compile_model(*held.definition, options);
  set_script_fields(*model, given);
  return core::ModelAccess::wrap(std::move(model));
}

// Each argument is the type of an input, or else a constant.
nb::dict script_site_types(const ScriptDefinition& held, const nb::list& given) {
  syntax::Arguments arguments;
  for (const nb::handle each : given) {
    arguments.push_back(nb::isinstance<ScriptType>(each) ? syntax::Argument{nb::cast<ScriptType>(each).type}
                                                         : syntax::Argument{{}, script_operand(each)});
  }
  nb::dict sites;
  for (const auto& [site, types] : syntax::types_of_sites(*held.definition, arguments)) {
    nb::list list;
    for (const syntax::SiteType& each : types) list.append(nb::make_tuple(ScriptType{each.type}, each.is_weak));
    sites[nb::int_(site)] = list;
  }
  return sites;
}

nb::object script_attribute_argument(const syntax::Parameter& parameter, nb::handle given) {
  return script_constant(syntax::attribute_argument(parameter, script_operand(given)));
}

}  // namespace

void bind_script(nb::module_& module) {
  bind_script_values(module);
  bind_script_eager(module);
  nb::class_<ScriptSource>(module, "ScriptSource")
      .def("__init__", [](ScriptSource* self, std::string file, std::vector<std::string> lines) {
        new (self)
            ScriptSource{std::make_shared<const syntax::Source>(syntax::Source{std::move(file), std::move(lines)})};
      });
  nb::class_<ScriptDefinition>(module, "ScriptDefinition")
      .def("__init__", init_script_definition)
      .def("check", [](const ScriptDefinition& held) { syntax::check_definition(*held.definition); })
      .def("to_model", compile_script_model)
      .def("to_function",
           [](const ScriptDefinition& held) {
             return make_bytes([&] { return syntax::compile_function(*held.definition); });
           })
      .def("site_types", script_site_types);
  nb::class_<ScriptExpression>(module, "ScriptExpression")
      .def("__init__", init_script_expression, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  nb::class_<syntax::Statement>(module, "ScriptStatement")
      .def("__init__", init_script_statement, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg().none());
  nb::class_<syntax::Parameter>(module, "ScriptParameter")
      .def("__init__", init_script_parameter, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg())
      .def("attribute_value", script_attribute_argument);
  module.def("script_newest_opset", [](const std::string& domain) { return core::newest_opset(domain); });
  module.def("script_has_operator", [](const std::string& domain, const std::string& name, int opset) {
    return core::find_schema(core::find_op(domain, name), opset) != nullptr;
  });
  module.def("script_refuse", [](const ScriptSource& held, ScriptPlace place, std::string message) {
    throw Error(syntax::diagnostic_at({.source = held.source}, script_position(place), std::move(message)));
  });
  module.def("to_script", &to_script, ReleaseGil());
}

}  // namespace onnxc::bindings
