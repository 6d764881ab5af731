// Just enough of libcuda to be refused. The variable STUB holds what cuInit returns, the driver's
// version, the count of GPUs, their compute capability, what making a context returns, and the free MiB.
#include <stdio.h>
#include <stdlib.h>

enum { INIT, VERSION, COUNT, CAPABILITY, CONTEXT, FREE_MIB };
enum { ATTRIBUTE_MAJOR = 75, ATTRIBUTE_MINOR = 76 };

static int setting(int index) {
    char *rest = getenv("STUB");
    int value = 0;
    for (int i = 0; i <= index; i++) value = strtol(rest, &rest, 10);
    return value;
}

int cuInit(unsigned flags) { return setting(INIT); }
int cuGetErrorString(int error, const char **text) { return *text = "the driver's words", 0; }
int cuDriverGetVersion(int *version) { return *version = setting(VERSION), 0; }
int cuDeviceGetCount(int *count) { return *count = setting(COUNT), 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int len, int device) { return snprintf(name, len, "Stub GPU"), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = (size_t)8 << 30, 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return *context = context, setting(CONTEXT); }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxSetCurrent(void *context) { return 0; }
int cuCtxSetLimit(int limit, size_t value) { return 0; }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = (size_t)setting(FREE_MIB) << 20, 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == ATTRIBUTE_MAJOR ? setting(CAPABILITY) / 10 : attribute == ATTRIBUTE_MINOR ? setting(CAPABILITY) % 10 : 40;
    return 0;
}
