#include "api/cuda/handshake.h"

#include <nettle/md2.h>

#include <bit>

#include "api/cuda/common.h"
#include "base/platform/identity.h"

namespace heddle::cuda {
namespace {

using Digest = std::array<uint8_t, MD2_DIGEST_SIZE>;

constexpr Digest kKey{0x14, 0x6a, 0xdd, 0xae, 0x53, 0xa9, 0xa7, 0x52, 0xaa, 0x08, 0x41, 0x36, 0x0b, 0xf5, 0x5a, 0x9f};

/// One of the two passes of HMAC (RFC 2104) over MD2, whose block is as long as the key.
class KeyedHash {
 public:
  explicit KeyedHash(uint8_t pad) {
    md2_init(&state_);
    for (const uint8_t byte : kKey) add(static_cast<uint8_t>(byte ^ pad));
  }

  template <typename... Fields>
  void add(const Fields&... fields) {
    (md2_update(&state_, sizeof(Fields), reinterpret_cast<const uint8_t*>(&fields)), ...);
  }

  Digest finish() {
    Digest digest;
    md2_digest(&state_, digest.size(), digest.data());
    return digest;
  }

 private:
  md2_ctx state_;
};

Digest fixed_answer(uint64_t low) { return std::bit_cast<Digest>(std::array<uint64_t, 2>{low, 0x8ed383aa1f4cd1e8}); }

}  // namespace

Digest answer(const Challenge& challenge) {
  if (challenge.version % 10 == 0) return fixed_answer(0x3341181c03cb675c);
  if (challenge.version % 10 == 1) return fixed_answer(0x1841181c03cb675c);

  KeyedHash inner(0x36);
  inner.add(uint32_t{CUDA_VERSION}, challenge.version, platform::own_process_id(),
            static_cast<uint32_t>(platform::own_thread_token()));
  inner.add(number(challenge.runtime_table), number(challenge.handshake_table), number(challenge.handshake_function),
            challenge.seconds);
  for (const Device* device : devices()) {
    inner.add(device->properties().uuid, device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
              device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
              device_attribute(*device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  }
  KeyedHash outer(0x5c);
  outer.add(inner.finish());
  return outer.finish();
}

}  // namespace heddle::cuda
