#include "io/formats/dicom/elements.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace voxmill::internal::io::dicom {

std::string text(DcmItem* item, const DcmTagKey& tag) {
  OFString value;
  if (item) item->findAndGetOFStringArray(tag, value);
  return value.c_str();  // NOLINT(readability-redundant-string-cstr): OFString may be its own class
}

std::vector<double> numbers(DcmItem* item, const DcmTagKey& tag, std::size_t count) {
  std::vector<double> values;
  const std::string all = text(item, tag);
  if (all.find_first_not_of(" \\") == std::string::npos) return values;
  for (const std::string_view word : split(all, '\\'))
    values.push_back(parse_real(word).value_or(NAN));
  if (values.size() < count ||
      !std::ranges::all_of(values, [](double value) { return std::abs(value) < 1e30; })) {
    throw Error("its {} is {:?}, which is not {} number{}", DcmTag(tag).getTagName(),
                all.substr(0, 80), count, count == 1 ? "" : "s");
  }
  return values;
}

std::optional<double> number(DcmItem* item, const DcmTagKey& tag) {
  const auto values = numbers(item, tag, 1);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

double hint(DcmItem* item, const DcmTagKey& tag) {
  const double value = parse_real(text(item, tag)).value_or(0);
  return std::isfinite(value) ? value : 0;
}

Index whole_number(DcmItem* item, const DcmTagKey& tag, Index otherwise) {
  const auto value = number(item, tag);
  return value ? static_cast<Index>(std::clamp(*value, 0.0, 4e9)) : otherwise;
}

DcmItem* first_item(DcmItem* parent, const DcmTagKey& sequence) {
  DcmItem* item = nullptr;
  if (parent) parent->findAndGetSequenceItem(sequence, item);
  return item;
}

}  // namespace voxmill::internal::io::dicom
