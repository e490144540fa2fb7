// Ask aicpu-engine for the output sizes of one op.
//
//   g++ -std=c++17 examples/client.cpp -o client -lcurl
//   ./client http://127.0.0.1:8000 examples/where.json
//   ./client unix:/tmp/aicpu.sock

#include <curl/curl.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace {

using nlohmann::json;

constexpr long kConnectSeconds = 5;
constexpr long kTotalSeconds = 30;
constexpr char kBuiltInOp[] = R"({"type": "Add", "outputs": [{"dtype": "float32", "shape": [2, 3]}]})";

// Keep one per thread: the handle holds its connection open between calls.
class Client {
 public:
  // `address` is a base URL or unix:PATH. `token` may be null.
  Client(std::string address, const char* token) : address_(std::move(address)) {
    if (!curl_ || !headers_) throw std::runtime_error("cannot start libcurl");
    std::string base = address_;
    if (base.rfind("unix:", 0) == 0) {
      Set(CURLOPT_UNIX_SOCKET_PATH, base.substr(5).c_str());
      base = "http://localhost";
    }
    base.erase(base.find_last_not_of('/') + 1);
    Set(CURLOPT_URL, (base + "/v1/size").c_str());
    Set(CURLOPT_PROXY, "");  // a build's http_proxy is not meant for its sidecar
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_TIMEOUT, kTotalSeconds);
    Set(CURLOPT_HTTPHEADER, headers_.get());
    Set(CURLOPT_WRITEFUNCTION, &Append);
    if (token && *token) {
      Set(CURLOPT_HTTPAUTH, static_cast<long>(CURLAUTH_BEARER));
      Set(CURLOPT_XOAUTH2_BEARER, token);
    }
  }

  // Returns the result for a descriptor, or throws with the reason.
  json Size(const std::string& descriptor) {
    std::string body;
    Set(CURLOPT_POSTFIELDS, descriptor.data());
    Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(descriptor.size()));
    Set(CURLOPT_WRITEDATA, &body);
    Check(curl_easy_perform(curl_.get()));

    long status = 0;
    Check(curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status));
    json answer = json::parse(body, nullptr, /*allow_exceptions=*/false);
    if (status == 200 && answer.contains("outputs")) return answer;
    std::string reason = "not an answer from aicpu-engine";
    if (answer.contains("detail")) reason = answer.value("detail", "") + " [" + answer.value("code", "") + "]";
    throw std::runtime_error("HTTP " + std::to_string(status) + ": " + reason);
  }

 private:
  static size_t Append(char* data, size_t size, size_t count, void* body) {
    static_cast<std::string*>(body)->append(data, size * count);
    return size * count;
  }

  template <typename T>
  void Set(CURLoption option, T value) {
    Check(curl_easy_setopt(curl_.get(), option, value));
  }

  void Check(CURLcode code) const {
    if (code != CURLE_OK) throw std::runtime_error(address_ + ": " + curl_easy_strerror(code));
  }

  std::string address_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

std::string ReadFile(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
}

// Sizes are read as int64_t: a double would round those past 2^53.
void Print(const json& result) {
  int index = 0;
  for (const json& output : result.at("outputs")) {
    const json& max_size = output.at("max_size");
    std::cout << "output " << index++ << ": size=" << output.at("size").get<std::int64_t>()
              << " bound=" << output.at("bound").get<std::string>()
              << " max_size=" << (max_size.is_null() ? "unbounded" : std::to_string(max_size.get<std::int64_t>()))
              << '\n';
  }
  for (const json& warning : result.at("warnings")) {
    std::cerr << "warning: " << warning.value("message", "") << " [" << warning.value("code", "") << "]\n";
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::cerr << "usage: " << argv[0] << " URL|unix:PATH [DESCRIPTOR.json]\n";
    return 2;
  }
  curl_global_init(CURL_GLOBAL_DEFAULT);
  int status = 0;
  try {
    Client client(argv[1], std::getenv("AICPU_ENGINE_TOKEN"));
    Print(client.Size(argc == 3 ? ReadFile(argv[2]) : kBuiltInOp));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    status = 1;
  }
  curl_global_cleanup();
  return status;
}
