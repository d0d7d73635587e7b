// Compiles a script function to a model, or to a function by itself.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "author/script/compilation.h"

namespace onnxc::core::script {

struct ModelOptions {
  std::optional<Type> io_type;  // For inputs and outputs that have no other.
  std::vector<std::optional<Type>> input_types, output_types;
  std::vector<std::string> input_names, output_names;
  std::map<std::string, Type> local_types;
  std::map<std::string, Tensor> input_defaults;  // By parameter.
  int opset = 0;                                 // Used only if the function fixes none.
  int ir_version = 0;
};

std::shared_ptr<Model> compile_model(const Definition& definition, const ModelOptions& options);
// A FunctionProto.
std::string compile_function(const Definition& definition);
// Throws the errors that do not depend on how the function will be called.
void check_definition(const Definition& definition);
// The types of the numbered expressions for these arguments; those of the results are under -1.
SiteTypes types_of_sites(const Definition& definition, const Arguments& arguments);

}  // namespace onnxc::core::script
