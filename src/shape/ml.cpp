// Shape rules for the operators of ai.onnx.ml. Most take one sample of shape [features], or a batch of them.
#include <numeric>

#include "shape/rules.h"

namespace onnxc::core {
namespace {

int64_t list_length(const ShapeContext& cx, std::string_view name) {
  const Attribute* list = cx.attribute(name);
  return list ? std::ssize(list->integers()) + std::ssize(list->reals()) + std::ssize(list->strings()) : 0;
}

Expr sample_count(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  return !input ? cx.unknown() : input->size() < 2 ? 1 : input->front();
}

// Sets the labels, and returns the number of classes.
int64_t classify(ShapeContext& cx) {
  const int64_t names = list_length(cx, "classlabels_strings");
  cx.set_type(names > 0 ? ElemType::string : ElemType::int64);
  cx.set_shape({sample_count(cx)});
  return names > 0 ? names : list_length(cx, "classlabels_ints") + list_length(cx, "classlabels_int64s");
}

void set_scores(ShapeContext& cx, Expr columns) { cx.set_shape({cx.out().shape.value_or(Shape{0})[0], columns}, 1); }

void tree_classifier(ShapeContext& cx) { set_scores(cx, classify(cx)); }

void linear_classifier(ShapeContext& cx) {
  const int64_t classes = classify(cx), rows = list_length(cx, "intercepts");
  set_scores(cx, rows == 1 && classes == 2 ? 2 : rows > 0 ? rows : cx.unknown());
}

// Without probabilities, a machine with support vectors scores each pair of classes.
void svm_classifier(ShapeContext& cx) {
  const int64_t classes = classify(cx);
  const bool pairwise = list_length(cx, "vectors_per_class") > 0 && list_length(cx, "prob_a") == 0;
  set_scores(cx, classes < 2 ? cx.unknown() : pairwise && classes > 2 ? classes * (classes - 1) / 2 : classes);
}

void regressor(ShapeContext& cx) {
  const bool is_tree = cx.op() == Op::TreeEnsemble || cx.op() == Op::TreeEnsembleRegressor;
  const Expr targets = !is_tree                    ? cx.int_attribute("targets", 1)
                       : cx.attribute("n_targets") ? cx.int_attribute("n_targets")
                                                   : cx.unknown();
  cx.set_shape({sample_count(cx), targets});
}

void array_feature_extractor(ShapeContext& cx) {
  const Shape* input = cx.shape_of_min_rank(0, 1);
  // Of a vector, the standard gives a vector and some runtimes a matrix of one row.
  if (!input || input->size() == 1) return;
  Shape result = *input;
  result.back() = cx.shape(1) ? product(*cx.shape(1)) : cx.unknown();
  cx.set_shape(std::move(result));
}

void cast_map(ShapeContext& cx) {
  const std::string_view to = cx.string_attribute("cast_to");
  cx.set_type(to == "TO_STRING" ? ElemType::string : to == "TO_INT64" ? ElemType::int64 : ElemType::float32);
  const bool sparse = cx.string_attribute("map_form") == "SPARSE";
  cx.set_shape({1, sparse ? cx.int_attribute("max_map") : cx.unknown()});
}

void category_mapper(ShapeContext& cx) {
  const ElemType from = cx.in(0).elem;
  if (from != ElemType::undefined) cx.set_type(from == ElemType::string ? ElemType::int64 : ElemType::string);
  cx.copy_shape();
}

void label_encoder(ShapeContext& cx) {
  if (cx.opset() < 2) return category_mapper(cx);
  const Attribute* values = cx.attribute("values_tensor");
  if (values && values->tensor()) cx.set_type(values->tensor().type());
  if (cx.attribute("values_strings")) cx.set_type(ElemType::string);
  if (cx.attribute("values_int64s")) cx.set_type(ElemType::int64);
  if (cx.attribute("values_floats")) cx.set_type(ElemType::float32);
  cx.copy_shape();
}

void dict_vectorizer(ShapeContext& cx) {
  cx.set_type(cx.in(0).inner ? cx.in(0).inner->elem : ElemType::undefined);
  cx.set_shape({1, list_length(cx, "string_vocabulary") + list_length(cx, "int64_vocabulary")});
}

void feature_vectorizer(ShapeContext& cx) {
  const Ints widths = cx.ints_attribute("inputdimensions");
  cx.set_shape(
      {sample_count(cx), widths.empty() ? cx.unknown() : std::accumulate(widths.begin(), widths.end(), Expr(0))});
}

void one_hot_encoder(ShapeContext& cx) {
  const Shape* input = cx.shape(0);
  if (input) cx.set_shape(joined_dims(*input, {list_length(cx, "cats_int64s") + list_length(cx, "cats_strings")}));
}

void zip_map(ShapeContext& cx) {
  Fact scores = Fact::container(TypeKind::map, Fact::tensor(ElemType::float32));
  scores.elem = list_length(cx, "classlabels_strings") > 0 ? ElemType::string : ElemType::int64;
  cx.out() = Fact::container(TypeKind::sequence, std::move(scores));
  cx.out().length = sample_count(cx);
}

}  // namespace

void add_ml_shapes(ShapeRules& rules) {
  rules.add({Op::Binarizer, Op::Imputer, Op::Normalizer, Op::Scaler}, same_shape);
  rules.add(Op::TreeEnsembleClassifier, tree_classifier);
  rules.add(Op::LinearClassifier, linear_classifier);
  rules.add(Op::SVMClassifier, svm_classifier);
  rules.add({Op::TreeEnsemble, Op::TreeEnsembleRegressor, Op::LinearRegressor, Op::SVMRegressor}, regressor);
  rules.add(Op::ArrayFeatureExtractor, array_feature_extractor);
  rules.add(Op::CastMap, cast_map);
  rules.add(Op::CategoryMapper, category_mapper);
  rules.add(Op::LabelEncoder, label_encoder);
  rules.add(Op::DictVectorizer, dict_vectorizer);
  rules.add(Op::FeatureVectorizer, feature_vectorizer);
  rules.add(Op::OneHotEncoder, one_hot_encoder);
  rules.add(Op::ZipMap, zip_map);
}

}  // namespace onnxc::core
