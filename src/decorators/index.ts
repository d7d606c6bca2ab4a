export { Component, type ComponentOptions } from './component.js'
export { OnDispose, OnStart } from './hooks.js'
export { Inject } from './parameters.js'
