#include "probes/nvtx/ranges.h"

#ifdef SCALESCOPE_HAVE_NVTX
#include <nvtx3/nvToolsExt.h>

#include <string>
#endif

namespace scalescope::nvtx {

#ifdef SCALESCOPE_HAVE_NVTX

namespace {

nvtxDomainHandle_t own_domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("scalescope");
  return domain;
}

}  // namespace

RangeName::RangeName(std::string_view text)
    : handle_(nvtxDomainRegisterStringA(own_domain(), std::string(text).c_str())) {}

void RangeName::push() const {
  nvtxEventAttributes_t attributes{.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED};
  attributes.message.registered = static_cast<nvtxStringHandle_t>(handle_);
  nvtxDomainRangePushEx(own_domain(), &attributes);
}

void pop() {
  nvtxDomainRangePop(own_domain());
}

#else

RangeName::RangeName(std::string_view /*text*/) {}
void RangeName::push() const {}
void pop() {}

#endif

}  // namespace scalescope::nvtx
