#pragma once

#include "expression/rule.hpp"

namespace voxmill::internal::expression {

// A scalar, or a vector's x, y and z.
using Term = std::vector<NodeId>;
using Terms = std::vector<Term>;

// Builds what the language's names and calls stand for. A scalar goes with each part of a vector.
class Builtins {
 public:
  // A kernel's formula sees one position, and no volume.
  Builtins(Tree& tree, bool sees_volume) : tree_(tree), sees_volume_(sees_volume) {}

  Term number(double value) { return {tree_.constant(value)}; }
  // A node for each part of the widest operand.
  Term apply(Op op, const Terms& operands, int index = 0, Point offset = {});
  Term power(const Term& base, const Term& exponent);
  Term shifted(const Term& term, Point offset) { return apply(Op::shifted, {term}, 0, offset); }

  std::optional<Term> value_named(std::string_view name);
  std::vector<std::string> value_names() const;
  Term call(const Token& name, const Terms& arguments);

 private:
  struct Entry;
  static const std::vector<Entry>& entries();

  Term fold(Op op, const Terms& terms);
  Term dot(const Term& a, const Term& b);
  Term cross(const Term& a, const Term& b);
  Term clamp(const Term& term, const Term& low, const Term& high);
  Term random() { return {tree_.leaf(Op::random, streams_++)}; }
  Term normal();
  Term smoothstep(const Terms& terms);
  Term position();
  Term sides();
  // Along x, y or z, as 0, 1 or 2.
  Term slope(NodeId node, int part);
  Term laplacian(const Term& term);
  Term gradient(const Term& term);
  Term divergence(const Term& term);
  Term curl(const Term& term);
  Term project(const Term& term);
  Term mean(const Term& term);
  // One operand is taken over the volume, and several voxel by voxel.
  Term gather(Op total, Op pairwise, const Terms& terms);

  Tree& tree_;
  bool sees_volume_;
  int streams_ = 0;
};

}  // namespace voxmill::internal::expression
