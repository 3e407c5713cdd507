#include "io/formats/hdf5/library.hpp"

#include <hdf5.h>

#include "io/codecs/chunk_codecs.hpp"
#include "io/unicode.hpp"

namespace voxmill::internal::io {
namespace {

constexpr std::size_t most_paths = 1'000'000;
constexpr Index largest_attribute = Index{16} << 20;

// Its identifier, its type and how many values it has; 0 if it is not there.
std::tuple<Hdf5Id, Hdf5Id, Index> open_attribute(hid_t owner, const std::string& name) {
  if (owner < 0 || H5Aexists(owner, name.c_str()) <= 0) return {};
  const Hdf5Id attribute(H5Aopen(owner, name.c_str(), H5P_DEFAULT));
  const Hdf5Id type(H5Aget_type(attribute));
  const Index count = H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(attribute)));
  return {attribute, type,
          count > 0 && count < largest_attribute /
                                   std::max<Index>(static_cast<Index>(H5Tget_size(type)), 8)
              ? count
              : 0};
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_hdf5() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // Its own handler at exit would meet threads that still read. Each thread has its own reporting.
  static const herr_t once = H5dont_atexit();
  static_cast<void>(once);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

std::int64_t check_hdf5(std::int64_t status) {
  if (status >= 0) return status;
  std::string cause = "an unknown error";
  const auto keep_innermost = [](unsigned, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_innermost, &cause);
  throw Error("HDF5 failed on it ({:.300}). If it is cut off or damaged, copy or export it again",
              to_utf8(cause));
}

Hdf5Id::Hdf5Id(std::int64_t id)
    : id_(new std::int64_t(check_hdf5(id)), [](const std::int64_t* own) {
        const auto lock = lock_hdf5();
        if (*own >= 0) H5Idec_ref(*own);
        delete own;
      }) {}

std::int64_t Hdf5Id::close() { return H5Idec_ref(std::exchange(*id_, -1)); }

Hdf5Id hdf5_type(DType dtype) {
  if (dtype == DType::float16) return Hdf5Id(H5Tcopy(H5T_IEEE_F16LE));
  if (!is_integer(dtype))
    return Hdf5Id(H5Tcopy(dtype == DType::float64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE));
  const std::array widths{H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE};
  const Hdf5Id integer(H5Tcopy(widths.at(std::countr_zero(size_of(dtype).as_size_t()))));
  if (is_signed(dtype)) H5Tset_sign(integer, H5T_SGN_2);
  return integer;
}

Hdf5Node::Hdf5Node(const std::filesystem::path& path) {
  const auto lock = lock_hdf5();
  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
  // Many clusters' disks have no locks.
  H5Pset_file_locking(access, false, true);
  id_ = Hdf5Id(H5Oopen(Hdf5Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access)), "/", H5P_DEFAULT));
}

Hdf5Node Hdf5Node::operator[](const std::string& path) const {
  const auto lock = lock_hdf5();
  Hdf5Node node = *this;
  for (const std::filesystem::path& name : std::filesystem::path(path)) {
    H5L_info2_t link{};
    if (!node || H5Lget_info2(node.id_, name.c_str(), &link, H5P_DEFAULT) < 0) return {};
    const hid_t id = H5Oopen(node.id_, name.c_str(), H5P_DEFAULT);
    if (id < 0 && link.type == H5L_TYPE_SOFT) return {};
    if (id < 0 && link.type == H5L_TYPE_EXTERNAL) {
      std::string value(link.u.val_size + 2, '\0');
      H5Lget_val(node.id_, name.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
      throw Error("it needs the file '{:.200}', which is missing or damaged; keep the two together",
                  value.c_str() + 1);
    }
    node.id_ = Hdf5Id(id);
  }
  return node;
}

std::vector<std::string> Hdf5Node::paths() const {
  const auto lock = lock_hdf5();
  std::vector<std::string> all;
  const auto add = [](hid_t, const char* path, const H5L_info2_t*, void* list) -> herr_t {
    auto& found = *static_cast<std::vector<std::string>*>(list);
    found.emplace_back(path);
    return found.size() > most_paths ? 1 : 0;
  };
  if (check_hdf5(H5Lvisit2(id_, H5_INDEX_NAME, H5_ITER_INC, add, &all)) > 0)
    throw Error("it has more than the limit of {} groups and datasets", most_paths);
  return all;
}

std::filesystem::path Hdf5Node::file() const {
  const auto lock = lock_hdf5();
  std::string name(check_hdf5(H5Fget_name(id_, nullptr, 0)), '\0');
  H5Fget_name(id_, name.data(), name.size() + 1);
  return name;
}

std::vector<Index> Hdf5Node::sides() const {
  const auto lock = lock_hdf5();
  if (H5Iget_type(id_) != H5I_DATASET) return {};
  std::array<hsize_t, H5S_MAX_RANK> sides{};
  const Index rank =
      check_hdf5(H5Sget_simple_extent_dims(Hdf5Id(H5Dget_space(id_)), sides.data(), nullptr));
  return {sides.begin(), sides.begin() + rank};
}

std::optional<DType> Hdf5Node::dtype() const {
  const auto lock = lock_hdf5();
  if (H5Iget_type(id_) != H5I_DATASET) return std::nullopt;
  const Hdf5Id type(H5Dget_type(id_));
  const std::size_t bits = 8 * H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) return parse_dtype(fmt::format("float{}", bits));
  // Booleans are enumerations.
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return std::nullopt;
  return parse_dtype(fmt::format("{}int{}", H5Tget_sign(type) == H5T_SGN_2 ? "" : "u", bits));
}

std::string Hdf5Node::text(const std::string& name) const {
  const auto lock = lock_hdf5();
  const auto [attribute, type, count] = open_attribute(id_, name);
  if (count == 0 || H5Tget_class(type) != H5T_STRING) return "";
  std::string joined;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> texts(count);
    check_hdf5(H5Aread(attribute, type, static_cast<void*>(texts.data())));
    for (char* one : texts) {
      if (one != nullptr) joined += one;
      H5free_memory(one);
    }
  } else {
    joined.resize(count * H5Tget_size(type));
    check_hdf5(H5Aread(attribute, type, joined.data()));
    std::erase(joined, '\0');
  }
  return to_utf8(joined);
}

std::vector<double> Hdf5Node::numbers(const std::string& name) const {
  const auto lock = lock_hdf5();
  const auto [attribute, type, count] = open_attribute(id_, name);
  std::vector<double> values(count);
  if (count == 0 || H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) values.clear();
  return values;
}

}  // namespace voxmill::internal::io
