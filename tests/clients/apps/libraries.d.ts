// These are installed only for `npm run test:clients`, so the type checker takes them on trust.
declare module "@huggingface/transformers";
declare module "@ricky0123/vad-web";
