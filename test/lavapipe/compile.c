// Has Vulkan's first device compile the compute shader on standard input, whose entry point is the one argument.
// RADV prints its statistics by itself, and does not check the layout, so each binding is declared as a storage buffer.

#include <assert.h>
#include <stdio.h>
#include <vulkan/vulkan.h>

#define BINDINGS 40
#define INFO(type, name, ...) &(Vk##type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__}

static uint32_t spirv[1 << 20];

static VkDevice open_device(void) {
  VkInstance instance;
  const VkApplicationInfo *application = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2);
  assert(!vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = application), NULL, &instance));
  VkPhysicalDevice gpu = NULL;
  vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu);
  VkDevice device;
  assert(gpu && !vkCreateDevice(gpu, INFO(DeviceCreateInfo, DEVICE_CREATE_INFO), NULL, &device));
  return device;
}

static VkPipelineLayout layout_of_buffers(VkDevice device) {
  VkDescriptorSetLayoutBinding buffers[BINDINGS];
  for (int i = 0; i < BINDINGS; i++)
    buffers[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL};
  VkDescriptorSetLayout group;
  const VkDescriptorSetLayoutCreateInfo *of_group =
    INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = BINDINGS, .pBindings = buffers);
  assert(!vkCreateDescriptorSetLayout(device, of_group, NULL, &group));
  VkPipelineLayout layout;
  const VkPipelineLayoutCreateInfo *of_pipeline =
    INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &group);
  assert(!vkCreatePipelineLayout(device, of_pipeline, NULL, &layout));
  return layout;
}

int main(int count, char **arguments) {
  assert(count == 2);
  VkDevice device = open_device();
  size_t bytes = fread(spirv, 1, sizeof spirv, stdin);
  VkPipelineShaderStageCreateInfo *stage = INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
    .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = arguments[1]);
  const VkShaderModuleCreateInfo *source = INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = spirv);
  assert(!vkCreateShaderModule(device, source, NULL, &stage->module));
  VkPipeline pipeline;
  const VkComputePipelineCreateInfo *wanted =
    INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .stage = *stage, .layout = layout_of_buffers(device));
  return vkCreateComputePipelines(device, NULL, 1, wanted, NULL, &pipeline) != VK_SUCCESS;
}
