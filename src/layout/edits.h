// Respells a node's parameters, or a declaration, for another order of axes.
//
// An edit to an input makes a new constant, as the old one may be shared, or a Gather for what is no constant.
#pragma once

#include <functional>
#include <string>

#include "ir/graph.h"
#include "layout/axes.h"

namespace onnxc::core::layout {

// A Crossing's rewrite that keeps the attribute "axis" on `axis`, which counts from the front.
std::function<void(const Axes& order)> axis_renumbering(Node& node, int axis);
// An input that names axes. If it is a constant, it must have passed normalize_axes().
void renumber_axes(Node& node, int input, ElemType type, const Axes& order);
// An input with one entry for each axis, `runs` times over.
void reorder_list(Node& node, int input, int runs, const Axes& order);
// The positions at which such a list is read.
Ints list_positions(int runs, const Axes& order);
// A list that is the attribute `name` in old opsets and the input `input` in new ones.
void set_list(Node& node, int input, const std::string& name, const Ints& list);
// Where each of `axes`, which may count from the back, lies in `order`.
Ints renumbered(Ints axes, const Axes& order);
// Without its dimensions if their number is not that of the permutation.
DeclarationPtr permuted_declaration(const DeclarationPtr& declared, const Axes& permutation);

}  // namespace onnxc::core::layout
