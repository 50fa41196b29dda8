// The public API of `gradwire/text`.

export type { Architecture } from './architecture.js';
export type { ExampleOptions, TokenExamples } from './examples.js';
export type { GenerateOptions, Prompt } from './generate.js';
export { loadLanguageModel, type LoadLanguageModelOptions } from './load.js';
export { addLora, type LoraOptions } from './lora.js';
export type { LanguageModel } from './model.js';
export { loadAdapter, saveAdapter } from './peft.js';
export type { Token } from './text-stream.js';
export type { ChatMessage, ChatOptions, Tokenizer } from './tokenizer.js';
