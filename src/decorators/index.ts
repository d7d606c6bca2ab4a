export { Component, type ComponentOptions } from './component.js'
export { OnCheck, OnDispose, OnRun, OnStart } from './hooks.js'
export { Inject } from './parameters.js'
