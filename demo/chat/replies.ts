// Asks a language model for a reply.

import * as gw from 'gradwire';
import type { ChatMessage, LanguageModel } from 'gradwire/text';

const LONGEST_REPLY = 400;

/** Qwen3 would first think aloud, for hundreds of tokens. */
export const template = { enable_thinking: false };

function hasTemplate({ tokenizer }: LanguageModel): boolean {
  try {
    return Boolean(tokenizer!.encodeChat([{ role: 'user', content: '' }], { template }));
  } catch (error) {
    if (error instanceof gw.GradwireError && error.code === 'FAILED_PRECONDITION') return false;
    throw error;
  }
}

/** A model that has no chat template gets the chat as a script. */
export function promptOf(model: LanguageModel, chat: ChatMessage[]): ChatMessage[] | string {
  if (hasTemplate(model)) return chat;
  const lines = chat.map(({ role, content }) => `${role === 'user' ? 'User' : 'Assistant'}: ${content}`);
  return [...lines, ...(chat.at(-1)!.role === 'user' ? ['Assistant:'] : [])].join('\n');
}

function lengthOf(model: LanguageModel, chat: ChatMessage[]): number {
  const [prompt, tokenizer] = [promptOf(model, chat), model.tokenizer!];
  return (typeof prompt === 'string' ? tokenizer.encode(prompt) : tokenizer.encodeChat(prompt, { template }))
    .length;
}

/** The latest exchanges that leave a quarter of the context for the reply. */
export function partThatFits(model: LanguageModel, chat: ChatMessage[]): ChatMessage[] {
  const { contextLength } = model.architecture;
  const room = contextLength - Math.min(LONGEST_REPLY, contextLength >> 2);
  for (let start = 0; start < chat.length; start += 2)
    if (lengthOf(model, chat.slice(start)) <= room) return chat.slice(start);
  throw new Error(`The message is longer than the ${room} tokens that this model can read.`);
}

/** Yields the text of each token. A temperature of 0 takes the likeliest. */
export async function* reply(
  model: LanguageModel,
  chat: ChatMessage[],
  temperature: number,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const prompt = promptOf(model, chat);
  const maxTokens = Math.min(LONGEST_REPLY, model.architecture.contextLength - lengthOf(model, chat));
  const format = typeof prompt === 'string' ? { stop: ['\nUser:'] } : { template };
  for await (const { text } of model.generate(prompt, {
    maxTokens,
    temperature,
    topK: 40,
    signal,
    ...format,
  }))
    yield text;
}
