// The builder's scopes, constants and literals.
#include "author/builder.h"

#include <algorithm>

#include "author/node_check.h"
#include "ops/schema.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

constexpr int64_t kSharedConstantBytes = 128;
constexpr int kFallbackOpset = 13;  // For a loaded model that imports only other domains.
// Protobuf's readers stop at 100 nested messages, and each body adds three.
constexpr size_t kMaxScopes = 31;

void require_known_opset(std::string_view domain, int version) {
  const int newest = newest_opset(domain);
  if (version >= 1 && (newest == 0 || version <= newest)) return;
  throw UsageError(cat("there is no opset ", version, domain.empty() ? "" : " of ", domain,
                       newest > 0 ? cat("; the newest is ", newest) : ""));
}

std::shared_ptr<Model> empty_model(int opset) {
  require_known_opset("", opset);
  auto model = std::make_shared<Model>();
  set_imported_version(model->imports, "", opset);
  model->ir_version = std::max(4, ir_version_for_opset("", opset));  // From 4 on, constants need not be inputs.
  model->graph().name = "main";
  return model;
}

// The newest that does not raise the model's IR version.
int fitting_ml_opset(int64_t ir_version) {
  int version = newest_opset(kMlDomain);
  while (version > 1 && ir_version_for_opset(kMlDomain, version) > ir_version) --version;
  return version;
}

std::string constant_key(const Graph& root, const Tensor& tensor) {
  std::string key = cat(root.id(), ':', static_cast<int>(tensor.type()), '[', join(tensor.dims()), ']');
  if (tensor.type() == ElemType::string) {
    for (const std::string& text : tensor.strings()) key += cat(text.size(), ':', text);
    return key;
  }
  const Bytes bytes = tensor.bytes();
  return key.append(reinterpret_cast<const char*>(bytes.view.data()), bytes.view.size());
}

bool is_compatible(const Fact& fact, const Type& declared) {
  if (fact.kind == TypeKind::unknown || declared.kind == TypeKind::unknown) return true;
  if (fact.kind != declared.kind) return false;
  if (fact.elem != declared.elem && fact.elem != ElemType::undefined && declared.elem != ElemType::undefined)
    return false;
  if (fact.inner && declared.inner) return is_compatible(*fact.inner, *declared.inner);
  if (!fact.shape || !declared.dims) return true;
  const auto agree = [](Expr size, const Dim& dim) {
    return !size.is_constant() || dim.size.value_or(-1) < 0 || size == *dim.size;
  };
  return std::equal(fact.shape->begin(), fact.shape->end(), declared.dims->begin(), declared.dims->end(), agree);
}

}  // namespace

Builder::Builder(int opset) : Builder(empty_model(opset)) {}

Builder::Builder(std::shared_ptr<Model> model)
    : Emitter(model->graph().return_node()), model_(std::move(model)), scopes_{&model_->graph()} {
  infer_again();
}

std::optional<Diagnostic> Builder::infer_again() {
  facts_ = std::make_unique<Facts>(*model_, FactOptions{.assume_names = true});  // The author gives the names.
  facts_->infer_model();
  for (const Contradiction& contradiction : facts_->contradictions()) {
    if (!contradiction.conditional) return contradiction.diagnostic;
  }
  return std::nullopt;
}

int Builder::default_opset(std::string_view domain) const {
  if (const int imported = imported_version(model_->imports, domain)) return imported;
  return domain == kMlDomain ? fitting_ml_opset(model_->ir_version) : domain.empty() ? kFallbackOpset : 1;
}

int Builder::import(std::string_view domain, int version) {
  const int imported = imported_version(model_->imports, domain);
  if (imported > 0 && version != 0 && version != imported) {
    throw Error(cat("the model imports opset ", imported, domain.empty() ? "" : " of ", domain,
                    ", so it cannot use opset ", version, " too"));
  }
  if (imported > 0) return imported;
  if (version == 0) version = default_opset(domain);
  require_known_opset(domain, version);
  set_imported_version(model_->imports, domain, version);
  return version;
}

void Builder::require_own_thread() const {
  if (!is_nested() || writer_ == std::this_thread::get_id()) return;
  throw UsageError(
      "another thread is writing a branch, loop or function of this builder; give each thread its own builder, or use "
      "a lock");
}

Builder::Scope::Scope(Builder& builder, Graph& graph) : builder_(builder) {
  builder.require_own_thread();
  builder.writer_ = std::this_thread::get_id();
  const auto root = std::find(builder.scopes_.begin(), builder.scopes_.end(), &builder.root());
  if (static_cast<size_t>(builder.scopes_.end() - root) >= kMaxScopes && !graph.function())
    throw Error(cat("branches and loops are nested more than ", kMaxScopes - 1, " deep, which ONNX files cannot hold"));
  builder.scopes_.push_back(&graph);
  builder.set_position(graph.return_node());
}

Builder::Scope::~Scope() {
  builder_.scopes_.pop_back();
  builder_.set_position(builder_.scopes_.back()->return_node());
}

Graph& Builder::root() const {
  const auto is_function = [](const Graph* graph) { return graph->function() != nullptr; };
  const auto found = std::find_if(scopes_.rbegin(), scopes_.rend(), is_function);
  return found == scopes_.rend() ? model_->graph() : **found;
}

bool Builder::is_visible(const Value& value) const {
  return std::find(scopes_.begin(), scopes_.end(), &value.graph()) != scopes_.end();
}

void Builder::require_visible(const Values& values) const {
  for (const Value* value : values) {
    if (std::find(retired_.begin(), retired_.end(), value) != retired_.end())
      throw Error(cat("the input ", describe_value(*value), " has been replaced"));
    if (!value || is_visible(*value)) continue;
    throw Error(cat(describe_value(*value), " exists only inside the branch, loop or function that made it"));
  }
}

Node& Builder::node(Op op, Values inputs, int outputs, Attributes attributes) {
  require_own_thread();
  require_visible(inputs);
  require_schema(op, import(domain_of(op), 0));
  return admit(Emitter::node(op, std::move(inputs), outputs, std::move(attributes)));
}

Node& Builder::node(const OpName& name, Values inputs, int outputs, Attributes attributes) {
  require_own_thread();
  require_visible(inputs);
  import(name.domain, 0);
  return admit(graph().append(name, std::move(inputs), outputs, std::move(attributes)));
}

Node& Builder::admit(Node& node) {
  std::optional<std::string> fault = find_node_fault(node, *facts_);
  if (fault) {
    node.erase();
    throw Error(*fault);
  }
  pass_on_witnesses(node);
  return node;
}

void Builder::pass_on_witnesses(const Node& node) {
  const Schema* schema = schema_of(node);
  for (int i = 0; schema && i < node.output_count(); ++i) {
    const Parameter* result = schema->output(i);
    if (!node.output(i) || elem(node.output(i)) != ElemType::undefined || !result->homogeneous) continue;
    for (int j = node.input_count() - 1; j >= 0; --j) {
      if (!node.input(j) || schema->input(j)->constraint != result->constraint) continue;
      const Like tied = like(node.input(j));
      if (!witnesses_.contains(node.output(i)) || !tied.witness || tied.witness->is_input())
        set_like(node.output(i), tied);
    }
  }
}

Value* Builder::constant(Tensor tensor) {
  require_own_thread();
  Graph& home = root();
  const bool is_small = tensor.size() <= kSharedConstantBytes && tensor.byte_size() <= kSharedConstantBytes;
  Value* unshared = nullptr;
  Value*& value = is_small ? constants_[constant_key(home, tensor)] : unshared;
  if (value) return value;
  if (!home.function()) return value = home.add_initializer({}, std::move(tensor));
  Node& front = home.first_node() ? *home.first_node() : home.return_node();
  Node& node = home.insert_before(front, Op::Constant, {}, 1, {{"value", std::move(tensor)}});
  facts_->infer(node);
  return value = node.output();
}

std::optional<int> Builder::rank(const Operand& operand) const {
  if (operand.value) return fact(operand.value).rank();
  if (operand.tensor) return operand.tensor.rank();
  return operand.literal ? std::optional(static_cast<int>(operand.literal->dims().size())) : std::nullopt;
}

Like Builder::like(const Operand& typed) const {
  if (typed.tensor) return {typed.tensor.type()};
  if (const ElemType known = elem(typed.value); known != ElemType::undefined) return {known};
  const auto found = witnesses_.find(typed.value);
  return {ElemType::undefined, found != witnesses_.end() && is_visible(*found->second) ? found->second : typed.value};
}

void Builder::set_like(const Value* value, Like like) {
  if (like.witness) witnesses_[value] = like.witness;
}

Like Builder::common_like(const Operands& operands) const {
  Like found;
  std::optional<Category> category;
  for (const Operand& operand : operands) {
    if (operand.is_untyped()) category = std::max(category.value_or(Category::boolean), operand.category());
    if (!operand.is_typed()) continue;
    const Like own = like(operand);
    if (own.elem != ElemType::undefined) return own;
    if (!found.witness) found = own;
  }
  return found.witness || !category ? found : Like{default_type(*category)};
}

Value* Builder::materialize(const Operand& operand, Like like) {
  if (operand.is_none()) return nullptr;
  if (operand.tensor) return constant(operand.tensor);
  if (operand.is_untyped()) return convert(operand, like == Like{} ? Like{default_type(operand.category())} : like);
  if (operand.value) return require_visible({operand.value}), operand.value;
  if (operand.attribute && !operand.attribute->reference.empty())
    throw Unresolved(cat("before opset 12 the attribute ", quote(operand.attribute->reference), " cannot be a value"));
  throw Error(operand.body ? "a graph can only be passed as an attribute" : "this can only be passed as an attribute");
}

Value* Builder::exactly(const Operand& operand, Category category) {
  return materialize(operand, {exact_type(category)});
}

Value* Builder::convert(const Operand& untyped, Like like) {
  if (like.elem == ElemType::undefined) {
    if (!has(Op::CastLike) || !is_visible(*like.witness))
      throw Unresolved("the type that this literal must take is not known; annotate the parameters");
    return emit(Op::CastLike, {exactly(untyped, untyped.category()), like.witness});
  }
  if (untyped.is_literal()) return constant(to_tensor(*untyped.literal, like.elem));
  const Category from = untyped.category(), to = category_of(like.elem);
  if (untyped.literal) {
    require_fits(*untyped.literal, like.elem);
  } else if (from > to || (from != to && to == Category::string)) {
    throw Error(cat(to_string(like.elem), " cannot hold this ", from == Category::string ? "string" : "number",
                    " in every case; cast it or the tensor first"));
  }
  return elem(untyped.value) == like.elem ? untyped.value : cast(untyped.value, like.elem);
}

std::string describe_value(const Value& value) {
  if (!value.name.empty()) return quote(value.name);
  return value.producer() ? cat("the result of ", value.producer()->op_type()) : "the constant";
}

void require_compatible(const Fact& fact, const Type& declared, const std::string& what) {
  if (!is_compatible(fact, declared))
    throw Error(cat(what, " is ", to_string(fact), ", but is declared as ", to_string(declared)));
}

Type rank_only(Type type) {
  if (type.dims) type.dims = std::vector<Dim>(type.dims->size());
  if (type.inner) type.inner = std::make_shared<const Type>(rank_only(*type.inner));
  return type;
}

Type unranked(Type type) {
  type.dims.reset();
  if (type.inner) type.inner = std::make_shared<const Type>(unranked(*type.inner));
  return type;
}

}  // namespace onnxc::core
