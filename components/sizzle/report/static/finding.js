// Finding words in text, whatever their case, accents, quotes and punctuation.
"use strict";

/** "“Don’t, Zoë!”" becomes " dont zoe ". */
function folded(text) {
  const plain = text.replace(/['‘’‚‛ʼʻ`´′]/g, "").normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  return ` ${plain} `.replace(/[^\p{L}\p{N}\p{M}\p{So}]+/gu, " ");
}

class Query {
  constructor(text) {
    this.whole = folded(text);
    this.words = this.whole.split(" ").filter(Boolean);
  }

  /** How well folded text suits: by how many of the words it has, as whole words, and in their order. */
  fit(text) {
    const count = (pad) => this.words.filter((word) => text.includes(pad + word + pad)).length;
    return count("") && 2 * count("") + count(" ") + Number(text.includes(this.whole.trim()));
  }

  /** The text in pieces, each with whether it holds one of the words. */
  parts(text) {
    return text.split(/(\s+)/).map((part) => [part, this.words.some((word) => folded(part).includes(word))]);
  }
}

/** What is said in one video. */
class Speech {
  constructor(phrases) {
    this.phrases = phrases.map(([startS, text]) => ({ startS, text }));
    this.text = folded(this.phrases.map(({ text }) => text).join(" "));
  }

  /** Those that suit best, in order of time. */
  phrasesWith(query) {
    if (!query.words.length) return [];
    const fits = this.phrases.map((phrase) => query.fit((phrase.folded ??= folded(phrase.text))));
    const best = fits.reduce((one, other) => Math.max(one, other), 1);
    return this.phrases.filter((_, index) => fits[index] === best);
  }
}
