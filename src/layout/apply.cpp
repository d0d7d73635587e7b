// Each family that changes loses all its Transposes and gets one for each layout that is still wanted.
#include "layout/apply.h"

#include <algorithm>
#include <map>

#include "eval/evaluate.h"
#include "ir/walk.h"
#include "layout/edits.h"
#include "layout/layout.h"
#include "ops/emitter.h"

namespace onnxc::core::layout {
namespace {

struct Reading {
  Node* reader;
  int input;
  Axes new_axes;
};

// Those who want a family in one layout.
struct Demand {
  Axes layout;
  std::vector<Reading> readings;
};

// As late and as deep in branches as all readers allow, but in no loop that the source is outside of.
Node& place_for(const std::vector<Reading>& readings, const Graph& home) {
  Graph* graph = &readings.front().reader->graph();
  for (const Reading& reading : readings) graph = &common_graph(*graph, reading.reader->graph());
  for (const Graph* inner = graph; inner != &home; inner = inner->parent()) {
    if (!inner->owner()->is(Op::If)) graph = inner->parent();
  }
  Node* first = &graph->return_node();
  for (const Reading& reading : readings) {
    Node* anchor = reading.reader->anchor_in(*graph);
    if (anchor->comes_before(*first)) first = anchor;
  }
  return *first;
}

class FamilyEditor {
 public:
  FamilyEditor(const Plan& plan, const Family& family)
      : plan_(plan), family_(family), made_(axis_range(0, family.rank)) {
    for (const Pin& pin : plan.pins_of(family)) demand(pin.layout).readings.push_back({pin.reader, pin.input});
    for (const End end : family.ends) {
      const Site& site = plan.sites[end.site];
      const Terminal& terminal = site.crossing.terminals[end.terminal];
      const Axes layout = site.layout(end.terminal, site.chosen.order);
      if (terminal.reader) {
        demand(layout).readings.push_back(
            {terminal.reader, terminal.input, site.new_axes(end.terminal, site.chosen.order)});
      } else {
        made_ = layout;
      }
    }
  }

  void edit() { family_.is_constant ? edit_constant() : edit_copies(); }

 private:
  Demand& demand(const Axes& layout) {
    return demands_.try_emplace(family_.canonical(layout), Demand{layout}).first->second;
  }

  void edit_constant() {
    const Tensor original = family_.source->constant();
    for (const auto& [key, wanted] : demands_) {
      const bool is_moved = key != family_.canonical(made_);
      const Tensor moved = is_moved ? transposed(original, to_ints(wanted.layout)) : original;
      if (!moved) throw Error("the data of a constant does not match its shape");
      std::map<Axes, Value*> forms;
      for (const Reading& reading : wanted.readings) {
        if (!is_moved && reading.new_axes.empty()) continue;
        Value*& form = forms[reading.new_axes];
        if (!form) {
          Ints dims = moved.dims();
          for (const char8_t axis : reading.new_axes) dims.insert(dims.begin() + axis, 1);
          form = Emitter(*reading.reader).constant(moved.reshaped(std::move(dims)));
          form->name = family_.source->name;
        }
        reading.reader->set_input(reading.input, form);
      }
    }
  }

  void edit_copies() {
    // A name goes on meaning the same layout.
    std::map<Axes, std::string> names;
    for (const Value* value : values_of(family_))
      names.emplace(family_.canonical(plan_.member(value)->layout), value->name);
    Value* source = family_.source;
    const auto name_for = [&, original = source->name](const Axes& key) {
      return names.contains(key) ? names[key] : original.empty() ? original : original + "_permuted";
    };
    const Axes made_key = family_.canonical(made_);
    if (!is_ascending(made_)) {
      source->name = name_for(made_key);
      source->declared = permuted_declaration(source->declared, made_);
    }
    for (const auto& [key, wanted] : demands_) {
      Value* copy = source;
      if (key != made_key) {
        Emitter emitter(place_for(wanted.readings, source->graph()));
        copy = emitter.transpose(source, to_ints(permuted(inverse(made_), wanted.layout)));
        copy->name = name_for(key);
      }
      connect(copy, wanted.readings);
    }
    for (auto old = family_.transposes.rbegin(); old != family_.transposes.rend(); ++old) (*old)->erase();
  }

  void connect(Value* copy, const std::vector<Reading>& readings) const {
    std::map<Axes, std::vector<Reading>> forms;
    for (const Reading& reading : readings) forms[reading.new_axes].push_back(reading);
    for (const auto& [new_axes, readers] : forms) {
      Value* form = copy;
      if (!new_axes.empty()) form = Emitter(place_for(readers, copy->graph())).unsqueeze(copy, to_ints(new_axes));
      for (const Reading& reading : readers) reading.reader->set_input(reading.input, form);
    }
  }

  const Plan& plan_;
  const Family& family_;
  Axes made_;  // The layout in which the source is now produced.
  std::map<Axes, Demand> demands_;
};

}  // namespace

void apply_plan(const Plan& plan, Journal& journal) {
  std::vector<bool> changes(plan.families.size());
  for (const Site& site : plan.sites) {
    if (is_ascending(site.chosen.order)) continue;
    for (const Member& member : site.members) changes[member.family] = true;
  }
  for (size_t i = 0; i < changes.size(); ++i) {
    const Family& family = plan.families[i];
    const bool has_spares =
        !family.transposes.empty() && family.transposes.size() >= plan.layouts_in_use(family).size();
    if (!changes[i] && (!has_spares || journal.is_exhausted())) continue;
    if (!changes[i]) journal.fired(kChooseLayouts, *family.transposes.back());
    FamilyEditor(plan, family).edit();
  }
  for (const Site& site : plan.sites) {
    if (site.crossing.rewrite && !is_ascending(site.chosen.order)) site.crossing.rewrite(site.chosen.order);
  }
}

}  // namespace onnxc::core::layout
