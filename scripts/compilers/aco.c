// aco FILE.spv ENTRY
//
// Compiles one compute kernel on the first Vulkan device, and prints its vector registers, its spilled vector and
// scalar registers, and its bytes of scratch memory. The statistics are those of Mesa's RADV, whose compiler is ACO.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define CHECK(call) ((call) < 0 ? fail("Vulkan refused", #call) : (void)0)

// From the SPIR-V specification.
enum {
    MAGIC_NUMBER = 0x07230203,
    HEADER_WORDS = 5,
    HEADER_ID_BOUND = 3,
    OP_VARIABLE = 59,
    OP_DECORATE = 71,
    DECORATION_BINDING = 33,
    DECORATION_DESCRIPTOR_SET = 34,
    STORAGE_CLASS_UNIFORM = 2,
    STORAGE_CLASS_STORAGE_BUFFER = 12,
};

// WebGPU allows 4 bind groups, and 8 storage and 12 uniform buffers to a kernel.
enum { MAX_SETS = 4, MAX_BINDINGS = 256, MAX_STATISTICS = 64 };

typedef struct {
    uint32_t *words;
    size_t length;
} Spirv;

static _Noreturn void fail(const char *what, const char *name) {
    fprintf(stderr, "error: %s %s\n", what, name);
    exit(1);
}

static Spirv read_spirv(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) fail("cannot open", path);
    size_t length = ftell(file) / sizeof(uint32_t);
    uint32_t *words = calloc(length + 1, sizeof *words);
    rewind(file);
    if (!words || fread(words, sizeof *words, length, file) != length) fail("cannot read", path);
    if (length <= HEADER_WORDS || words[0] != MAGIC_NUMBER) fail("this is not SPIR-V:", path);
    fclose(file);
    return (Spirv){words, length};
}

// It has robust buffer access, as wgpu's devices do, since that changes the code.
static VkDevice open_device(void) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &application,
    };
    VkInstance instance;
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    VkPhysicalDevice adapter;
    uint32_t adapters = 1;
    CHECK(vkEnumeratePhysicalDevices(instance, &adapters, &adapter));
    if (adapters == 0) fail("no device was found for", "RADV");

    VkPhysicalDeviceRobustness2FeaturesEXT robustness = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT,
        .robustBufferAccess2 = VK_TRUE,
    };
    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR,
        .pNext = &robustness,
        .pipelineExecutableInfo = VK_TRUE,
    };
    const char *extensions[] = {"VK_KHR_pipeline_executable_properties", "VK_EXT_robustness2"};
    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueCount = 1,
        .pQueuePriorities = &(float){1},
    };
    VkDeviceCreateInfo device_info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &statistics,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &queue,
        .enabledExtensionCount = LENGTH(extensions),
        .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.robustBufferAccess = VK_TRUE},
    };
    VkDevice device;
    CHECK(vkCreateDevice(adapter, &device_info, NULL, &device));
    return device;
}

// A layout with every buffer that the module declares. Decorations come before the variables that they name.
static VkPipelineLayout layout_of(VkDevice device, Spirv spirv) {
    uint32_t ids = spirv.words[HEADER_ID_BOUND];
    struct { uint32_t set, binding; } *places = calloc(ids, sizeof *places);
    if (!places) fail("out of memory for", "the module's ids");
    static VkDescriptorSetLayoutBinding bindings[MAX_SETS][MAX_BINDINGS];
    uint32_t counts[MAX_SETS] = {0};

    for (size_t at = HEADER_WORDS, length; at < spirv.length; at += length) {
        const uint32_t *instruction = &spirv.words[at];
        uint32_t opcode = instruction[0] & 0xffff;
        length = instruction[0] >> 16;
        if (length == 0 || at + length > spirv.length) fail("the module has", "a broken instruction");
        if (opcode == OP_DECORATE && length == 4 && instruction[1] < ids) {
            uint32_t id = instruction[1], decoration = instruction[2], value = instruction[3];
            if (decoration == DECORATION_DESCRIPTOR_SET) places[id].set = value;
            if (decoration == DECORATION_BINDING) places[id].binding = value;
        } else if (opcode == OP_VARIABLE && length >= 4 && instruction[2] < ids) {
            uint32_t id = instruction[2], storage = instruction[3], set = places[id].set;
            if (storage != STORAGE_CLASS_UNIFORM && storage != STORAGE_CLASS_STORAGE_BUFFER) continue;
            if (set >= MAX_SETS || counts[set] == MAX_BINDINGS) fail("the module has", "too many bindings");
            bindings[set][counts[set]++] = (VkDescriptorSetLayoutBinding){
                .binding = places[id].binding,
                .descriptorType = storage == STORAGE_CLASS_UNIFORM ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                                   : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                .descriptorCount = 1,
                .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
            };
        }
    }
    free(places);

    VkDescriptorSetLayout sets[MAX_SETS];
    for (int set = 0; set < MAX_SETS; set++) {
        VkDescriptorSetLayoutCreateInfo set_info = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
            .bindingCount = counts[set],
            .pBindings = bindings[set],
        };
        CHECK(vkCreateDescriptorSetLayout(device, &set_info, NULL, &sets[set]));
    }
    VkPipelineLayoutCreateInfo layout_info = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
        .setLayoutCount = MAX_SETS,
        .pSetLayouts = sets,
    };
    VkPipelineLayout layout;
    CHECK(vkCreatePipelineLayout(device, &layout_info, NULL, &layout));
    return layout;
}

static VkPipeline compile(VkDevice device, Spirv spirv, const char *entry) {
    VkShaderModuleCreateInfo module_info = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
        .codeSize = spirv.length * sizeof *spirv.words,
        .pCode = spirv.words,
    };
    VkShaderModule module;
    CHECK(vkCreateShaderModule(device, &module_info, NULL, &module));
    VkComputePipelineCreateInfo pipeline_info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
        .stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
        .stage.module = module,
        .stage.pName = entry,
        .layout = layout_of(device, spirv),
    };
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &pipeline_info, NULL, &pipeline));
    return pipeline;
}

// A missing statistic is an error, since a driver that renamed it would otherwise pass every kernel.
static uint64_t statistic(VkDevice device, VkPipeline pipeline, const char *name) {
    PFN_vkGetPipelineExecutableStatisticsKHR get_statistics =
        (PFN_vkGetPipelineExecutableStatisticsKHR)vkGetDeviceProcAddr(device, "vkGetPipelineExecutableStatisticsKHR");
    VkPipelineExecutableInfoKHR executable = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
        .pipeline = pipeline,
    };
    VkPipelineExecutableStatisticKHR statistics[MAX_STATISTICS] = {0};
    uint32_t count = MAX_STATISTICS;
    for (uint32_t i = 0; i < count; i++) statistics[i].sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR;
    CHECK(get_statistics(device, &executable, &count, statistics));
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(statistics[i].name, name) == 0) return statistics[i].value.u64;
    }
    fail("the driver has no statistic named", name);
}

int main(int count, char **arguments) {
    if (count != 3) fail("usage:", "aco FILE.spv ENTRY");
    Spirv spirv = read_spirv(arguments[1]);
    VkDevice device = open_device();
    VkPipeline pipeline = compile(device, spirv, arguments[2]);
    const char *names[] = {"VGPRs", "Spilled VGPRs", "Spilled SGPRs", "Scratch size"};
    for (size_t i = 0; i < LENGTH(names); i++) printf("%" PRIu64 " ", statistic(device, pipeline, names[i]));
    printf("\n");
    fflush(stdout);
    // Exit handlers would wait on a card that is not there.
    _Exit(0);
}
