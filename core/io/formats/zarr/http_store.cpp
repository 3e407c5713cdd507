#include <curl/curl.h>

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

#include "base/interruption.hpp"
#include "base/text.hpp"
#include "io/formats/zarr/store.hpp"

namespace voxmill::internal::io {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Index most_at_once = 16;
constexpr int most_attempts = 4;
constexpr std::chrono::milliseconds first_pause(250);
constexpr long usual_patience = 20;

// The seconds for which a server may stay silent, or send less than 1 kB a second.
long patience() {
  const char* given = std::getenv("VOXMILL_HTTP_TIMEOUT");
  return std::clamp<long>(parse_integer(given != nullptr ? given : "").value_or(usual_patience), 1,
                          86400);
}

// libcurl knows only where the certificates were when it was built.
const char* certificates() {
  for (const char* path : std::array<const char*, 4>{
           std::getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt",
           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (std::error_code ignored; path != nullptr && std::filesystem::exists(path, ignored))
      return path;
  }
  return nullptr;
}

struct Transfer {
  ZarrStore::Request request;
  std::string url;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle{nullptr, curl_easy_cleanup};
  std::string body{};
  long status = 0;
  CURLcode result = CURLE_OK;
  int attempts = 0;
  Clock::time_point due{};

  void begin() {
    body.clear();
    ++attempts;
    handle.reset(curl_easy_init());
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(handle.get(), option, value);
    };
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PRIVATE, this);
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, to_lower(url).starts_with("https") ? "https" : "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 8L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "voxmill");
    set(CURLOPT_CONNECTTIMEOUT, patience());
    set(CURLOPT_LOW_SPEED_TIME, patience());
    set(CURLOPT_LOW_SPEED_LIMIT, 1000L);
    if (const char* path = certificates()) set(CURLOPT_CAINFO, path);
    if (const auto offset = request.offset) {
      set(CURLOPT_RANGE, (*offset < 0 ? fmt::to_string(*offset)
                                      : fmt::format("{}-{}", *offset, *offset + request.length - 1))
                             .c_str());
    } else {
      set(CURLOPT_ACCEPT_ENCODING, "");
    }
    set(CURLOPT_WRITEDATA, this);
    set(
        CURLOPT_WRITEFUNCTION,
        +[](const char* bytes, std::size_t, std::size_t count, Transfer* self) -> std::size_t {
          if (std::cmp_greater(self->body.size() + count, self->request.length)) return 0;
          self->body.append(bytes, count);
          return count;
        });
  }

  bool may_pass() const {
    if (status == 408 || status == 429 || status >= 500) return true;
    return status < 400 && result != CURLE_OK && result != CURLE_WRITE_ERROR &&
           result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_URL_MALFORMAT &&
           result != CURLE_TOO_MANY_REDIRECTS && result != CURLE_UNSUPPORTED_PROTOCOL;
  }

  // Whether the key is there. Throws for any other failure.
  bool succeeded() const {
    // S3 answers 403 for what is absent, unless it lets one list. A chunk could truly be forbidden.
    if (status == 404 || status == 410 ||
        (status == 403 && is_zarr_metadata(request.key.substr(request.key.rfind('/') + 1))))
      return false;
    const std::string again =
        attempts > 1 ? fmt::format(", {} times. Try again later, or download it", attempts) : "";
    if (status >= 400) throw Error("the server answered with HTTP status {}{}", status, again);
    if (request.offset && status == 200 && (result != CURLE_OK || *request.offset > 0))
      throw Error("the server does not send parts of files, as shards need. Download it");
    if (result == CURLE_WRITE_ERROR)
      throw Error("it is longer than the limit of {}", to_string(Bytes(request.length)));
    if (result != CURLE_OK)
      throw Error("the transfer failed ({}){}", to_lower(curl_easy_strerror(result)), again);
    if (status >= 300) throw Error("the server answered with HTTP status {}", status);
    if (request.offset && std::ssize(body) != request.length)
      throw Error("it is cut off: its index points past its end");
    return true;
  }
};

class HttpStore final : public ZarrStore {
 public:
  HttpStore(const std::string& base, std::string query)
      : ZarrStore(base), query_(std::move(query)) {}

  bool is_remote() const override { return true; }
  std::optional<std::vector<std::string>> list(const std::string&, bool) override {
    return std::nullopt;
  }

  void expect(const std::vector<Request>& requests) override {
    const std::scoped_lock lock(mutex_);
    done_.clear();
    download(requests);
  }

  std::optional<std::span<std::byte>> fetch(const Request& request, Scratch& scratch) override {
    std::unique_lock lock(mutex_);
    if (!done_.contains(request)) download({request});
    const auto node = done_.extract(request);
    lock.unlock();
    if (!node.mapped().succeeded()) return std::nullopt;
    const auto bytes = scratch.bytes(std::ssize(node.mapped().body));
    std::ranges::copy(std::as_bytes(std::span(node.mapped().body)), bytes.begin());
    return bytes;
  }

 private:
  std::string url_of(const std::string& key) const {
    std::string url = path_of("");
    for (const std::filesystem::path& name : std::filesystem::path(key)) {
      const std::unique_ptr<char, decltype(&curl_free)> escaped(
          curl_easy_escape(nullptr, name.c_str(), 0), curl_free);
      url += std::string("/") + escaped.get();
    }
    return url + query_;
  }

  void download(const std::vector<Request>& requests) {
    std::map<Request, Transfer> all;
    std::deque<Transfer*> waiting;
    for (const Request& request : requests) {
      if (const auto [place, is_new] = all.try_emplace(request, request, url_of(request.key));
          is_new)
        waiting.push_back(&place->second);
    }
    for (Index active = 0; active > 0 || !waiting.empty();) {
      throw_if_interrupted();
      for (; active < most_at_once && !waiting.empty() && waiting.front()->due <= Clock::now();
           ++active, waiting.pop_front()) {
        waiting.front()->begin();
        curl_multi_add_handle(multi_.get(), waiting.front()->handle.get());
      }
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      const Index before = active;
      for (; const CURLMsg* message = curl_multi_info_read(multi_.get(), &count); --active) {
        Transfer* ended = nullptr;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &ended);
        curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &ended->status);
        ended->result = message->data.result;
        ended->handle.reset();
        if (!ended->may_pass()) continue;
        // The others would only take as long to fail.
        if (ended->attempts == most_attempts) ended->succeeded();
        ended->due = Clock::now() + first_pause * (1 << (ended->attempts - 1));
        waiting.push_back(ended);
      }
      if (active == before) curl_multi_poll(multi_.get(), nullptr, 0, 50, nullptr);
    }
    done_.merge(all);
  }

  std::string query_;
  std::mutex mutex_;
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(),
                                                               curl_multi_cleanup};
  std::map<Request, Transfer> done_;
};

}  // namespace

StorePointer open_http_store(const std::string& url) {
  curl_global_init(CURL_GLOBAL_DEFAULT);
  const std::size_t query = std::min(url.find('?'), url.size());
  std::string base = url.substr(0, query);
  if (is_zarr_metadata(base.substr(base.rfind('/') + 1))) base.resize(base.rfind('/'));
  while (base.ends_with('/')) base.pop_back();
  return std::make_shared<HttpStore>(base, url.substr(query));
}

}  // namespace voxmill::internal::io
