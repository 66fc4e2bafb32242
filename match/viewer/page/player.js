// Which turn to show, and how that moves. In a battle of our own, pause and speed are the server's.

export const NORMAL_TPS = 30;
export const FASTEST_TPS = 600;

export class Player {
  isPlaying = true;
  isFollowing = false; // It shows the newest turn of a live game.
  tps = NORMAL_TPS; // -1 is a server's "unlimited".
  #position = 0;
  #timeline;
  #heardPace = "";

  constructor(timeline) {
    this.#timeline = timeline;
  }

  get turn() {
    return Math.floor(this.#position);
  }

  get isLive() {
    const { about, isComplete, isConnected } = this.#timeline;
    return about !== null && about.mode !== "replay" && !isComplete && isConnected;
  }

  get setsPace() {
    return this.isLive && this.#timeline.about.mode === "battle";
  }

  get isAtEnd() {
    return this.#timeline.isComplete && this.turn >= this.#timeline.last;
  }

  get state() {
    return { turn: this.turn, isPlaying: this.isPlaying, isFollowing: this.isFollowing, tps: this.tps };
  }

  // `state` is from before a reload, if there was one.
  begin(state) {
    const { about, pace } = this.#timeline;
    const fresh = { turn: 0, isPlaying: true, isFollowing: about.mode !== "replay" };
    const { turn, ...rest } = state ?? { ...fresh, tps: about.mode === "battle" ? pace.tps : NORMAL_TPS };
    Object.assign(this, rest);
    this.#position = turn;
  }

  // Only a change counts, since news that was already on its way would undo what the user has just chosen.
  hearPace() {
    const { pace } = this.#timeline;
    if (!this.setsPace || JSON.stringify(pace) === this.#heardPace) return;
    this.#heardPace = JSON.stringify(pace);
    [this.isPlaying, this.tps] = [!pace.paused, pace.tps];
  }

  #setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    if (this.setsPace) this.#timeline.send({ paused: !isPlaying, tps: this.tps });
    else if (!isPlaying) this.isFollowing = false;
  }

  togglePlaying() {
    if (this.isAtEnd) [this.#position, this.isFollowing, this.isPlaying] = [this.#timeline.first, false, false];
    this.#setPlaying(!this.isPlaying);
  }

  setSpeed(tps) {
    this.tps = tps;
    if (!this.setsPace) this.isFollowing = false;
    this.#setPlaying(this.isPlaying);
  }

  seek(turn) {
    if (turn === undefined) return;
    if (this.isPlaying) this.#setPlaying(false);
    this.#position = this.#clamped(turn);
    this.isFollowing = this.setsPace && turn >= this.#timeline.last;
  }

  step(direction) {
    const isNew = this.setsPace && this.turn + direction > this.#timeline.last;
    this.seek(this.turn + direction);
    if (isNew) this.#timeline.send({ step: true });
  }

  goLive() {
    this.#setPlaying(true);
    this.isFollowing = true;
  }

  advance(seconds) {
    const { last, isConnected, turn } = this.#timeline;
    if (!isConnected) [this.#position, this.isPlaying, this.isFollowing] = [turn?.number ?? 0, false, false];
    if (!isConnected || last < 0) return;
    if (this.isFollowing) this.#position = last;
    else if (this.isPlaying) this.#position += seconds * (this.tps > 0 ? this.tps : FASTEST_TPS);
    this.#position = this.#clamped(this.#position);
    if (this.isAtEnd) this.isPlaying = this.isFollowing = false;
    else if (this.isLive && this.isPlaying && this.turn === last) this.isFollowing = true;
  }

  #clamped(position) {
    return Math.max(this.#timeline.first, Math.min(position, this.#timeline.last));
  }
}
