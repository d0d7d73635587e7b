// A model's inputs, outputs and header around a compiled function.
#include "author/script/compile.h"

#include <algorithm>

#include "author/bodies.h"
#include "author/script/writer.h"
#include "format/metadata.h"
#include "format/write.h"
#include "ir/legalize.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc::core::script {
namespace {

constexpr int kDefaultOpset = 18;
constexpr int kLeastDefaultIrVersion = 10;

int opset_for(const Definition& definition, int asked = 0) {
  return definition.opset > 0 ? definition.opset : asked > 0 ? asked : kDefaultOpset;
}

void require_count(const Definition& definition, size_t given, size_t count, std::string_view option,
                   std::string_view noun) {
  if (given == 0 || given == count) return;
  throw Error(diagnostic_at(definition, definition.position,
                            cat(quote(definition.name), " has ", counted(static_cast<int64_t>(count), noun), ", but ",
                                option, " has ", given)));
}

Operands add_inputs(Compilation& builder, const Definition& definition, const ModelOptions& options) {
  const size_t count = std::count_if(definition.parameters.begin(), definition.parameters.end(),
                                     [](const Parameter& p) { return !p.is_attribute(); });
  require_count(definition, options.input_types.size(), count, "input_types", "input");
  require_count(definition, options.input_names.size(), count, "input_names", "input");
  Graph& graph = builder.model().graph();
  Operands arguments;
  Names taken;
  for (const Parameter& parameter : definition.parameters) {
    const auto refusal = [&](std::string_view noun, std::string_view cause) {
      return Error(diagnostic_at(definition, parameter.position, cat("the ", noun, ' ', quote(parameter.name), cause)));
    };
    if (parameter.is_attribute()) {
      if (!parameter.fallback)
        throw refusal("attribute", " has no default, so the function cannot be a model; give it one");
      arguments.push_back(attribute_argument(parameter, *parameter.fallback));
      continue;
    }
    const size_t i = graph.inputs().size();
    const bool is_overridden = !options.input_types.empty() && options.input_types[i];
    const std::optional<Type>& type = is_overridden    ? options.input_types[i]
                                      : parameter.type ? parameter.type
                                                       : options.io_type;
    if (!type) throw refusal("input", " has no type; annotate it, or pass io_types or input_types");
    const std::string& name = options.input_names.empty() ? parameter.name : options.input_names[i];
    if (name.empty() || !taken.insert(name).second) throw refusal("input", " needs a name of its own in input_names");
    Value* input = graph.add_input(name, declare(*type));
    if (const auto found = options.input_defaults.find(parameter.name); found != options.input_defaults.end())
      graph.set_initializer(input, found->second);
    arguments.emplace_back(input);
  }
  return arguments;
}

WriterOptions writer_options(const Definition& definition, const ModelOptions& options) {
  WriterOptions chosen{Annotations::shapes, definition.results, nullptr, &options.local_types, options.io_type};
  if (!definition.results.empty())
    require_count(definition, options.output_types.size(), definition.results.size(), "output_types", "result");
  chosen.results.resize(std::max(chosen.results.size(), options.output_types.size()));
  for (size_t i = 0; i < options.output_types.size(); ++i) {
    if (options.output_types[i]) chosen.results[i] = options.output_types[i];
  }
  for (const auto& [name, type] : options.local_types) {
    if (definition.locals.contains(name)) continue;
    throw Error(diagnostic_at(definition, definition.position,
                              cat("value_infos names ", quote(name), ", which is not a variable",
                                  suggest(name, {definition.locals.begin(), definition.locals.end()}))));
  }
  return chosen;
}

std::string output_name(const Writer& writer, size_t position, size_t count, Names& taken) {
  std::string stem = writer.result_name(position);
  if (stem.empty()) stem = count == 1 ? "return_val" : cat("return_val", position);
  std::string name = stem;
  for (int number = 1; !taken.insert(name).second; ++number) name = cat(stem, '_', number);
  return name;
}

void add_outputs(Compilation& builder, const Definition& definition, const ModelOptions& options,
                 const Operands& arguments) {
  const WriterOptions chosen = writer_options(definition, options);
  Writer writer(builder, definition, chosen);
  const Values results = writer.write_values(arguments);
  require_count(definition, options.output_names.size(), results.size(), "output_names", "result");
  Graph& graph = builder.model().graph();
  Names taken;
  std::map<std::string, const Value*> named;
  for (const Value* input : graph.inputs()) taken.insert(named.emplace(input->name, input).first->first);
  for (size_t i = 0; i < results.size(); ++i) {
    const std::optional<Type>& stated =
        i < chosen.results.size() && chosen.results[i] ? chosen.results[i] : options.io_type;
    const Type inferred = to_type(builder.fact(results[i]));
    Type type = stated.value_or(inferred);
    if (!type.dims) type.dims = inferred.dims;
    const DeclarationPtr declared = declare_if_known(std::move(type));
    const std::string name =
        options.output_names.empty() ? output_name(writer, i, results.size(), taken) : options.output_names[i];
    const auto refusal = [&](std::string_view cause) {
      return Error(diagnostic_at(definition, definition.position, cat("result ", i + 1, cause)));
    };
    if (!declared) throw refusal(" has a type that cannot be inferred; annotate it, or pass output_types");
    if (name.empty() || named.emplace(name, results[i]).first->second != results[i])
      throw refusal(" needs a name of its own in output_names");
    if (!results[i]->is_input()) results[i]->declared = nullptr;
    graph.add_output(results[i], {name, declared});
  }
}

}  // namespace

std::shared_ptr<Model> compile_model(const Definition& definition, const ModelOptions& options) {
  Compilation builder(opset_for(definition, options.opset));
  Model& model = builder.model();
  model.graph().name = definition.name;
  set_doc_string(model.graph().extras, Holder::graph, definition.doc);
  add_outputs(builder, definition, options, add_inputs(builder, definition, options));
  builder.finish();
  if (options.ir_version == 0) {
    model.ir_version = std::max<int64_t>(model.ir_version, kLeastDefaultIrVersion);
    return builder.shared_model();
  }
  const int least = model.functions().empty() ? 3 : 8;
  if (options.ir_version < least || options.ir_version > newest_ir_version()) {
    throw Error(diagnostic_at(definition, definition.position,
                              cat("ir_version must be from ", least, " to ", newest_ir_version(), " for this model")));
  }
  model.ir_version = options.ir_version;
  legalize(model);
  return builder.shared_model();
}

std::string compile_function(const Definition& definition) {
  Compilation builder(opset_for(definition));
  builder.only_general_calls = true;
  const Function& function = *builder.general_form(definition).function;
  // Finishing keeps only what the main graph needs.
  Graph& graph = builder.model().graph();
  graph.add_output(graph.append(function.name, {}).output());
  builder.finish();
  return serialize(function);
}

void check_definition(const Definition& definition) {
  // Without an opset of its own it takes a caller's, which may be any.
  const int opset = opset_for(definition, newest_opset());
  try {
    Compilation(opset).general_form(definition);
  } catch (const Unresolved&) {
    return;
  } catch (const Error&) {
    // Code that is wrong for some values of its attributes may be right for those that it is given.
    const auto is_attribute = [](const Parameter& parameter) { return parameter.is_attribute(); };
    if (std::none_of(definition.parameters.begin(), definition.parameters.end(), is_attribute)) throw;
  }
}

SiteTypes types_of_sites(const Definition& definition, const Arguments& arguments) {
  SiteTypes sites;
  Compilation builder(opset_for(definition));
  for (const Type& type : builder.instance(definition, arguments, &sites).results) sites[-1].push_back({type});
  return sites;
}

}  // namespace onnxc::core::script
