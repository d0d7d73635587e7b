// Compares partners part by part. A node that was only rewired to one that came or went is not listed again.
#include "report/changes.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/locate.h"
#include "ops/schema.h"
#include "report/weights.h"
#include "shape/fact.h"
#include "support/text.h"

namespace onnxc::core {
namespace {

using Details = std::vector<std::string>;

void add_detail(Details& details, std::string_view subject, const std::optional<std::string>& difference) {
  if (difference) details.push_back(cat(subject, ": ", *difference));
}

// Writes types with their dimensions numbered as they first appear, so that what those are called does not matter.
class DimNumbering {
 public:
  std::string text_of(const Type* type) { return type ? to_string(numbered(*type)) : "?"; }

 private:
  Type numbered(Type type) {
    for (size_t axis = 0; type.dims && axis < type.dims->size(); ++axis) {
      Dim& dim = (*type.dims)[axis];
      if (dim.size.value_or(-1) >= 0) continue;
      const int number = has_name(dim) ? numbers_.try_emplace(*dim.name, next_).first->second : next_;
      dim = Dim::named(cat('n', number));
      ++next_;
    }
    if (type.inner) type.inner = std::make_shared<const Type>(numbered(*type.inner));
    return type;
  }

  std::map<std::string, int> numbers_;
  int next_ = 0;
};

// "input 'x'", after the path to its graph.
std::string place_in(const Graph& graph, std::string_view noun, const std::string& name) {
  const std::string prefix = graph.owner()      ? cat(path_of(*graph.owner()), " > ")
                             : graph.function() ? cat("function ", to_string(graph.function()->name), " > ")
                                                : "";
  return cat(prefix, noun, ' ', quote(name));
}

std::string operand_brief(const Value* value) {
  if (!value) return "none";
  return value->constant() ? brief_text(value->constant()) : quote(value->name);
}

void compare_attributes(const std::vector<const Attribute*>& before, const std::vector<const Attribute*>& after,
                        const Schema* schema, Details& details) {
  std::map<std::string_view, std::array<const Attribute*, 2>> named;
  for (const Attribute* attribute : before) named[attribute->name][0] = attribute;
  for (const Attribute* attribute : after) named[attribute->name][1] = attribute;
  for (const auto& [name, pair] : named) {
    const Attribute* usual = schema ? schema->default_attribute(name) : nullptr;
    const Attribute *a = pair[0] ? pair[0] : usual, *b = pair[1] ? pair[1] : usual;
    add_detail(details, name,
               a && b ? difference_of(*a, *b) : cat(a ? brief_text(*a) : "none", " -> ", b ? brief_text(*b) : "none"));
  }
}

std::vector<const Attribute*> defaults_of(const Function& function) {
  std::vector<const Attribute*> defaults;
  for (const Attribute& attribute : function.attribute_defaults) defaults.push_back(&attribute);
  return defaults;
}

void compare_imports(const OpsetImports& before, const OpsetImports& after, Details& details) {
  std::set<std::string> domains;
  for (const OpsetImports* imports : {&before, &after}) {
    for (const OpsetImport& import : *imports) domains.insert(import.domain.empty() ? "ai.onnx" : import.domain);
  }
  const auto text = [](int version) { return version == 0 ? "none" : cat(version); };
  for (const std::string& domain : domains) {
    const int a = imported_version(before, domain), b = imported_version(after, domain);
    if (a != b) details.push_back(cat("opset of ", domain, ": ", text(a), " -> ", text(b)));
  }
}

// The weights that nothing reads, by their hash.
std::multimap<uint64_t, const Value*> unused_weights(const Graph& graph) {
  std::multimap<uint64_t, const Value*> unused;
  const auto add = [&](const Value* value) {
    if (value->is_unused() && value->constant()) unused.emplace(sample_hash(value->constant()), value);
  };
  for (const Value* value : graph.initializers()) add(value);
  for (const Node& node : graph.nodes()) {
    if (is_weight_node(node)) add(node.output());
  }
  return unused;
}

class Comparison {
 public:
  explicit Comparison(const Matching& matching) : matching_(matching) {}

  std::vector<LocatedChange> run(const Model& before, const Model& after) {
    Details details;
    compare_imports(before.imports, after.imports, details);
    add("model", "model", std::move(details));
    compare_functions(before, after);
    for (const auto& [a, b] : matching_.graphs()) {
      compare_inputs(*a, *b);
      compare_nodes(*a, *b);
      compare_outputs(*a, *b);
      compare_unused_weights(*a, *b);
    }
    return std::move(changes_);
  }

 private:
  void add(std::string before, std::string after, Details details = {}, const Node* a = nullptr,
           const Node* b = nullptr) {
    const ChangeKind kind = after.empty()    ? ChangeKind::removed
                            : before.empty() ? ChangeKind::added
                                             : ChangeKind::changed;
    if (kind == ChangeKind::changed && details.empty()) return;
    changes_.push_back({{kind, std::move(before), std::move(after), std::move(details)}, a, b});
  }

  void compare_functions(const Model& before, const Model& after) {
    for (const Function* a : before.functions()) {
      const Function* b = after.find_function(a->name);
      const std::string place = cat("function ", to_string(a->name));
      Details details;
      if (b) compare_imports(a->imports, b->imports, details);
      if (b) compare_attributes(defaults_of(*a), defaults_of(*b), nullptr, details);
      add(place, b ? place : "", std::move(details));
    }
    for (const Function* b : after.functions()) {
      if (!before.find_function(b->name)) add("", cat("function ", to_string(b->name)));
    }
  }

  // Only the main graph's types are its interface; the others are annotations.
  void compare_types(const Graph& graph, const Type* a, const Type* b, Details& details) {
    if (&graph != &graph.model().graph() || dims_before_.text_of(a) == dims_after_.text_of(b)) return;
    const std::string before = a ? to_string(*a) : "?", after = b ? to_string(*b) : "?";
    details.push_back(before == after ? "type: it shares its sizes with other values"
                                      : cat("type: ", before, " -> ", after));
  }

  void compare_inputs(const Graph& a, const Graph& b) {
    const Values ours = a.true_inputs(), theirs = b.true_inputs();
    for (const auto& [i, j] : pair_ports(input_names_of(a), input_names_of(b))) {
      Details details;
      if (i >= 0 && j >= 0) {
        compare_types(a, ours[i]->declared_type(), theirs[j]->declared_type(), details);
        add_detail(details, "default", difference_of(ours[i]->initializer(), theirs[j]->initializer()));
      }
      add(i < 0 ? "" : place_in(a, "input", ours[i]->name), j < 0 ? "" : place_in(b, "input", theirs[j]->name),
          std::move(details));
    }
  }

  void compare_outputs(const Graph& a, const Graph& b) {
    for (const auto& [i, j] : pair_ports(output_names_of(a), output_names_of(b))) {
      Details details;
      if (i >= 0 && j >= 0) {
        compare_types(a, a.port(i).declared_type(), b.port(j).declared_type(), details);
        add_detail(details, "value", operand_difference(a.output(i), b.output(j)));
      }
      add(i < 0 ? "" : place_in(a, "output", a.port(i).name), j < 0 ? "" : place_in(b, "output", b.port(j).name),
          std::move(details));
    }
  }

  void compare_nodes(const Graph& a, const Graph& b) {
    for (const Node& node : a.nodes()) {
      if (is_weight_node(node)) continue;
      const Node* other = matching_.partner(node);
      Details details = other ? node_details(node, *other) : Details();
      if (!other || !details.empty())
        add(path_of(node), other ? path_of(*other) : "", std::move(details), &node, other);
    }
    for (const Node& node : b.nodes()) {
      if (!is_weight_node(node) && matching_.is_new(node)) add("", path_of(node), {}, nullptr, &node);
    }
  }

  Details node_details(const Node& a, const Node& b) {
    Details details;
    compare_attributes(telling_attributes(a), telling_attributes(b), schema_of(a), details);
    for (int i = 0; i < std::max(a.input_count(), b.input_count()); ++i) {
      add_detail(details, cat("input ", i), operand_difference(a.input(i), b.input(i)));
    }
    for (int i = 0; i < std::max(a.output_count(), b.output_count()); ++i) {
      if (!a.output(i) != !b.output(i)) details.push_back(cat("output ", i, ": ", a.output(i) ? "removed" : "added"));
    }
    return details;
  }

  std::optional<std::string> operand_difference(const Value* a, const Value* b) {
    if (a && b && a->constant() && b->constant()) {
      const auto [entry, added] = compared_weights_.try_emplace({a->id(), b->id()});
      if (added) entry->second = difference_of(a->constant(), b->constant());
      return entry->second;
    }
    if (a && b && a->sparse_initializer() && b->sparse_initializer()) {
      return difference_of(*a->sparse_initializer(), *b->sparse_initializer());
    }
    if (matching_.correspond(a, b)) return std::nullopt;
    const bool went = a && a->producer() && !a->constant() && !matching_.partner(*a->producer());
    const bool came = b && b->producer() && !b->constant() && matching_.is_new(*b->producer());
    if (a && b && (went || came)) return std::nullopt;
    return cat(operand_brief(a), " -> ", operand_brief(b));
  }

  void compare_unused_weights(const Graph& a, const Graph& b) {
    std::multimap<uint64_t, const Value*> theirs = unused_weights(b);
    for (const auto& [hash, value] : unused_weights(a)) {
      auto [twin, end] = theirs.equal_range(hash);
      while (twin != end && !identical(value->constant(), twin->second->constant())) ++twin;
      if (twin == end) add(place_in(a, "unused weight", value->name), "");
      if (twin != end) theirs.erase(twin);
    }
    for (const auto& [hash, value] : theirs) add("", place_in(b, "unused weight", value->name));
  }

  const Matching& matching_;
  DimNumbering dims_before_, dims_after_;
  std::map<std::pair<uint32_t, uint32_t>, std::optional<std::string>> compared_weights_;
  std::vector<LocatedChange> changes_;
};

}  // namespace

std::vector<LocatedChange> list_changes(const Model& before, const Model& after, const Matching& matching) {
  return Comparison(matching).run(before, after);
}

std::string_view name_of(ChangeKind kind) {
  return kind == ChangeKind::removed ? "removed" : kind == ChangeKind::added ? "added" : "changed";
}

Json to_json(const std::vector<Change>& changes) {
  Json list = Json::array();
  for (const Change& change : changes) {
    Json entry = Json::object();
    entry.set("kind", name_of(change.kind)).set("before", change.before).set("after", change.after);
    list.push(entry.set("details", Json::array_of(change.details)));
  }
  return Json::object().set("same", changes.empty()).set("changes", std::move(list));
}

}  // namespace onnxc::core
