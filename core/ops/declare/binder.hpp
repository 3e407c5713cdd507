#pragma once

#include "ops/declare/parameter_types.hpp"

namespace voxmill::internal::ops {

// Visits the `parameters` of a declaration, to describe them or to fill them from arguments.
// It is the one validator, behind flags, widgets and every other front end.
class Binder {
 public:
  template <class T>
  void operator()(std::string_view name, T& value, std::string_view help, const Terms& terms = {}) {
    describe(value, add(name, help, terms, [&value](const Given& given) { read(given, value); }));
  }

  const std::vector<Parameter>& parameters() const { return parameters_; }
  // Throws UsageError for a name that is unknown, a value that is wrong, or one that is missing.
  void assign(const Arguments& arguments, const VolumeLoader& load) const;

 private:
  using Reader = std::function<void(const Given&)>;

  Parameter& add(std::string_view name, std::string_view help, const Terms& terms, Reader reader);

  std::vector<Parameter> parameters_;
  std::vector<Reader> readers_;
};

template <class Declaration>
std::vector<Parameter> parameters_of() {
  Declaration defaults;
  Binder binder;
  defaults.parameters(binder);
  return binder.parameters();
}

template <class Declaration>
Declaration configured(const Arguments& arguments, const VolumeLoader& load = {}) {
  Declaration declaration;
  Binder binder;
  declaration.parameters(binder);
  binder.assign(arguments, load);
  return declaration;
}

// Throws UsageError for an argument that is none of `parameters`.
void refuse_unknown(const Arguments& arguments, const std::vector<Parameter>& parameters);

// Those of `arguments` that belong to `parameters`.
Arguments arguments_for(const std::vector<Parameter>& parameters, const Arguments& arguments);

// Like `configured`, but passes over the arguments that are not the declaration's.
template <class Declaration>
Declaration picked(const Arguments& arguments, const VolumeLoader& load = {}) {
  return configured<Declaration>(arguments_for(parameters_of<Declaration>(), arguments), load);
}

template <class... Declarations>
std::vector<Parameter> flags_of(std::vector<Parameter> first = {}) {
  for (const auto& more : {parameters_of<Declarations>()...})
    first.insert(first.end(), more.begin(), more.end());
  return first;
}

}  // namespace voxmill::internal::ops
